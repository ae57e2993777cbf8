"""Recognition of column names that denote a running total, a degree or a later enrolment."""

from functools import lru_cache

from engine.checks.availability_hints import (
    BEFORE_ENTRY_PATTERN,
    RESULT_PATTERN,
    infer_availability_time,
    is_available_after,
)
from engine.config.study import AvailabilityTime
from engine.core.messages import Message, _
from engine.tables.table import Column
from engine.tables.vocabulary import (
    RETENTION_PATTERN,
    compile_keywords,
    normalize_words,
    parse_boolean_levels,
)

_CUMULATIVE_PATTERN = compile_keywords(
    "cumul* cum cgpa cumgpa accumulated (?<!up_)to_date so_far acumulad[oa]s? acum a_la_fecha "
    "hasta_la_fecha ate_o_momento ate_agora integralizad[oa]s? integralizacao"
)
_TOTAL_PATTERN = compile_keywords("totals? totales totais tot overall lifetime")
# "Total score" and "Total income" do not accumulate over terms.
_ACCUMULATING_PATTERN = compile_keywords(
    "credits? hours hrs units ects gpa courses subjects modules terms semesters absences fail* "
    "passed paid payments logins creditos horas materias asignaturas cursos semestres periodos "
    "faltas inasistencias ausencias aprobad[oa]s reprobad[oa]s pagado pagos? disciplinas "
    "aprovad[oa]s reprovad[oa]s reprovacoes carga_horaria"
)
_LATEST_PATTERN = compile_keywords(
    "current curr last latest final most_recent actual(es)? ultim[oa]s? vigente atual atuais"
)
_PROGRESS_PATTERN = compile_keywords(
    "term semester standing year_of_study (class|academic|study)_(level|year) major programme "
    "program plan curriculum balance debt login access activity payment semestre periodo ciclo "
    "carrera programa pensum saldo deuda acceso pago curso curriculo matriz divida acesso pagamento"
)
_DEGREE_PATTERN = compile_keywords(
    r"grad(uat(ed?|ion))?_?(in|within|by)?_\d{1,2}_(y|yrs?|years?) grad(uated?)?_?(in|within)_\d "
    r"grad_[468] grad_(flag|ind|indicator) graduat(ed?|ion)_on_time on_time_graduat* "
    "(time|terms|years|semesters)_to_(degree|graduat*) "
    "(degrees?|diploma|credential)_(earned|awarded|conferred|completed|obtained|received|class*) "
    "(earned|awarded|completed|obtained|received|got)_(a_)?(degree|diploma) "
    "(titulo|grado|diploma|grau)_(obtenido|otorgado|expedido|obtido|conferido|emitido) "
    "(obtuvo|obteve)_(el_|o_)?(titulo|grado|diploma|grau) se_(graduo|titulo|formou) "
    r"(graduad|titulad|egresad|formad)[oa]s?_(en|em)_\d{1,2} (graduacion|titulacion)_oportuna "
    "colacao colou_grau diplomad[oa]s?"
)
# An intention, or a qualification that the student brought.
_PLANNED_OR_HELD_PATTERN = compile_keywords(
    "expect* planned inten[tcd]* highest esperad[oa]s? previst[oa]s? maximo maior"
)
_NEXT_PERIOD_PATTERN = compile_keywords(
    "(next|following|subsequent)_(term|semester|year|fall|autumn|spring) "
    "(siguiente|proximo)_(semestre|periodo|ano|ciclo) "
    "(semestre|periodo|ano|ciclo)_(siguiente|seguinte)"
)


def detect_later_outcome_name(column: Column) -> Message | None:
    """Detect the name of a degree, of the next period, or of enrolment in a later period."""
    words = normalize_words(column.name)
    if BEFORE_ENTRY_PATTERN.search(words) or _PLANNED_OR_HELD_PATTERN.search(words):
        return None
    if _DEGREE_PATTERN.search(words):
        return _("Its name speaks of a degree, which comes after the outcome.")
    is_next_period = _NEXT_PERIOD_PATTERN.search(words) is not None
    levels = column.values.levels
    is_later_enrolment = (
        len(levels) <= 2
        and RETENTION_PATTERN.search(words)
        and None not in parse_boolean_levels(levels)
        and (
            is_next_period
            or is_available_after(infer_availability_time(column.name), AvailabilityTime.FIRST_TERM)
        )
    )
    if is_later_enrolment:
        return _("Its name speaks of being enrolled in a later term.")
    if is_next_period and RESULT_PATTERN.search(words):
        return _("Its name speaks of the results of a later term.")
    return None


@lru_cache(maxsize=8192)
def detect_updated_value_name(column_name: str) -> Message | None:
    """Detect the name of a running total or a latest value that mentions no period."""
    words = normalize_words(column_name)
    if BEFORE_ENTRY_PATTERN.search(words) or infer_availability_time(column_name):
        return None
    if _CUMULATIVE_PATTERN.search(words) or (
        _TOTAL_PATTERN.search(words) and _ACCUMULATING_PATTERN.search(words)
    ):
        return _("Its name speaks of a running total, which is updated while a student stays.")
    if _LATEST_PATTERN.search(words) and (
        RESULT_PATTERN.search(words) or _PROGRESS_PATTERN.search(words)
    ):
        return _("Its name speaks of a latest value, which is updated while a student stays.")
    return None
