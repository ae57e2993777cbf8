"""Keyword patterns for column names and status values, in English, Spanish and Portuguese."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from engine.core.text_normalization import normalize_text
from engine.tables.parsing.markers import parse_boolean_values


def compile_keywords(alternatives: str) -> re.Pattern[str]:
    """Compile space-separated regexes into a whole-word pattern for `normalize_words` output.

    In `alternatives`, `*` matches any ending and `_` matches a space.
    """
    alternation = "|".join(alternatives.split()).replace("*", "[a-z]*").replace("_", " ")
    return re.compile(rf"\b(?:{alternation})\b")


def normalize_words(text: str) -> str:
    """Return the normalized words and numbers of `text`, separated by single spaces.

    For example, "fechaDe_Baja2" becomes "fecha de baja 2".
    """
    spaced_text = re.sub(r"(?<=[a-zà-ÿ])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", normalize_text(spaced_text)))


# Keywords that mean dropout in any context.
DROPOUT_PATTERN = compile_keywords(
    "drop(ped|s|ping)?_?outs? withdr[ae]w* unregist* deregist* unenrol* disenrol* attrition "
    "leavers? deser[tc]* abandon* retiros? retir(ad[oa]s?|ou) desvincul* desist* "
    "evas(ao|oes|or) evad* desligad[oa]s? desligamento jubilad[oa]s? jubilamento"
)
# Keywords that mean dropout only without other context: "baja" is also "low", "left" a side.
AMBIGUOUS_DROPOUT_PATTERN = compile_keywords(
    "left leav(e|ing) dropped quit exit* churn* inactive cancel* discontinued dismiss(ed|al) "
    "(not|didn_t|failed_to)_(return|re_?enrol+|register) non_?return* "
    "no_(regreso|volvio|renovo|reinscrit[oa]) nao_(retornou|renovou) "
    "inactiv[oa]s? bajas? salida inativ[oa]s? saida saiu"
)
RETENTION_PATTERN = compile_keywords(
    "retained retention persist* stay(s|ed)? remain(s|ed)? (re_?)?enrol+ed returned continu* "
    "active (re)?matriculad[oa]s? rematricula activ[oa]s? retenid[oa]s? retencion permanec* "
    "permanencia vigente cursando ativ[oa]s?"
)
# Statuses that describe the day of the export, unlike "retained", which describes a fixed period.
PRESENT_STATUS_PATTERN = compile_keywords(
    "enrol+ed active current studying registered matriculad[oa]s? activ[oa]s? vigente cursando "
    "ativ[oa]s? regular"
)
GRADUATION_PATTERN = compile_keywords(
    "graduat(ed?|ion) complet(ed|ion) graduad[oa]s? graduacion egres(o|ad[oa]s?) titulad[oa]s? "
    "titulacion formad[oa]s? formatura conclu(sao|id[oa]s?|inte|iu) egress[oa]s?"
)
STATUS_PATTERN = compile_keywords(
    "status outcome target label result state estado estatus situacion condicion resultado "
    "situacao desfecho"
)
ENTRY_PATTERN = compile_keywords(
    "entry entrance intake admission admit* start* cohort* enrol+ment registration matriculation "
    "ingreso ingresso admision admissao inicio coorte entrada inscripcion inscricao matricula"
)
PROGRAMME_PATTERN = compile_keywords(
    "programme program programa degree major carrera titulacion curso course module plan cip"
)
CAMPUS_PATTERN = compile_keywords("campus sede site polo recinto plantel unidade")
# Keywords that do not change the subject of a column name.
QUALIFIER_PATTERN = compile_keywords(
    r"\d+ students? final current last latest academic enrol+ment registration is has was did flag "
    "yn yes no not non of the at in after first second one next year term semester date reason "
    "type code still university college school programme program course "
    "estudiantes? alumn[oa]s? actual ultim[oa] academic[oa] matricula es si se de del el la en "
    "primer segundo ano periodo semestre fecha motivo causa tipo codigo cod sigue programa "
    "alun[oa]s? estudante atual sim nao do da primeiro data curso descricao"
)
# Keywords for an intention to leave, or for another person's dropout. Both are known before the
# outcome.
HYPOTHETICAL_PATTERN = compile_keywords(
    "inten[tcd]* consider* thought think* plan* would could might may perceiv* possible likel* "
    "risk probab* previous* prior earlier parents? mother father siblings? friends? family rate "
    "pens[aoe]* podria* posib* percib* percepcion riesgo previ[oa]s? anterior* madre padres? "
    "herman[oa]s? amig[oa]s? familia* tasa poderia* possivel percebid[oa] risco mae pais? irmaos? "
    "taxa courses subjects modules credits units materias asignaturas creditos disciplinas cursos"
)
# A student on leave of absence has not dropped out.
_LEAVE_OF_ABSENCE_PATTERN = compile_keywords(
    "on_leave leave_of_absence (medical|study|approved)_leave temporary temporal temporari[oa] "
    "trancad[oa] trancamento aplazamiento licencia loa intermi(ssion|tting) interruption "
    "reserva_de_cupo afastad[oa]"
)
_NEGATION_PATTERN = re.compile(
    r"\b(no|not|non|never|nao|nunca|sin|sem|didn t|ex)( (se|ha|es|esta|foi))* $"
)


class StatusPolarity(Enum):
    """Whether a text means that the student left or stayed."""

    LEFT = auto()
    STAYED = auto()


def classify_polarity(text: str) -> StatusPolarity | None:
    """Return the polarity of a status value or a yes/no column's name, or `None` if unclear."""
    words = re.sub(r"\bnon(?=drop|retain|enrol|persist)", "non ", normalize_words(text))
    if _LEAVE_OF_ABSENCE_PATTERN.search(words):
        return None
    for pattern, polarity, negated_polarity in (
        (DROPOUT_PATTERN, StatusPolarity.LEFT, StatusPolarity.STAYED),
        (AMBIGUOUS_DROPOUT_PATTERN, StatusPolarity.LEFT, StatusPolarity.STAYED),
        (RETENTION_PATTERN, StatusPolarity.STAYED, StatusPolarity.LEFT),
        (GRADUATION_PATTERN, StatusPolarity.STAYED, None),
    ):
        if match := pattern.search(words):
            is_negated = _NEGATION_PATTERN.search(words[: match.start()])
            return negated_polarity if is_negated else polarity
    return None


def find_leave_statuses(statuses: Sequence[str]) -> tuple[str, ...]:
    """Return the items of `statuses` that name a leave of absence."""
    return tuple(
        status for status in statuses if _LEAVE_OF_ABSENCE_PATTERN.search(normalize_words(status))
    )


def parse_boolean_levels(levels: Sequence[str]) -> list[bool | None]:
    """Return the Boolean value of each level, or `None` for a level that has none."""
    normalized_levels = [normalize_text(level) for level in levels]
    boolean_by_text = {"1": True, "0": False} | parse_boolean_values(set(normalized_levels))
    return [boolean_by_text.get(re.sub(r"[.,]0+$", "", text)) for text in normalized_levels]


def matches_only(words: str, *patterns: re.Pattern[str]) -> bool:
    """Return whether `words` matches one of `patterns` and otherwise holds only qualifiers.

    With `STATUS_PATTERN`, "final status" matches and "marital status" does not.
    """
    remainder = words
    for pattern in patterns:
        remainder = pattern.sub("", remainder)
    return remainder != words and not QUALIFIER_PATTERN.sub("", remainder).strip()
