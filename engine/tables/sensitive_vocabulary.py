"""The column names and levels that denote a sensitive personal attribute."""

import re
from collections.abc import Sequence
from functools import cache

from babel import Locale

from engine.config.study import ColumnType
from engine.core.messages import LOCALES
from engine.tables.table import Column
from engine.tables.vocabulary import compile_keywords, matches_only, normalize_words

# Each of these denotes a sensitive group, in a column name or in a single level.
_GROUP_KEYWORDS = (
    # Ethnicity and migration.
    "pueblos?_originarios? povos?_originarios? "
    "indigen* afro(desc*|colomb*|bras*|americ*)? quilombolas? raizal(es)? palenquer[oa]s? "
    "hispanic gitan[oa]s? cigan[oa]s? gypsy rrom negritudes? comunidad(es)?_negras? narp "
    "african_american native_american american_indian aboriginal pacific_islander bame bipoc urm "
    "under_?represented minority ethnic* etnic[oa]s? racia(l|is) ppi pret[oa]s_(e_|ou_)?pard[oa]s "
    "refugees? refugiad[oa]s? asylum undocumented daca non_?citizens? non_?resident_alien "
    # Disability and health.
    "disab* discapac* handicap* deficiencias? deficientes?_(fisic|visua|auditiv)* pc_?d "
    "special_(educational_)?needs? necesidad(es)?_(educativas?_)?especial(es)? "
    "necessidades?_(educa*_)?(especia(l|is)|especificas?) impair* wheelchair cadeirantes? "
    "mental_health salud_mental saude_mental pregnan* embaraz* gravid* gestante "
    "transgen* lgbt* non_?binary no_binari[oa] "
    # Socio-economic groups that a law or a funding body defines.
    "pell first_?gen(eration)? 1_st_gen(eration)? free_school_meals? pupil_premium "
    "free_(and_|or_)?reduced care_?leavers? care_experienced foster_(care|youth) homeless* "
    "estranged low_income veterans? widening_participation contextual_(offer|admission)s? "
    "cotas cotistas? ac(ao|oes)_afirmativas? accion(es)?_afirmativas? affirmative_action "
    "reserva_de_vagas? vagas?_reservadas? ampla_concorrencia baixa_renda bolsa_familia "
    "cad_?unico sisben estratos? desplazad[oa]s? desplazamiento_forzado "
    "(internally|forcibly)_displaced victimas? desmovilizad[oa]s? reinsertad[oa]s? peama "
    "cupos?_especial(es)?"
)
_SUBSTANCE_KEYWORDS = (
    "alcohol* alcool* tobacco tabaco tabaquismo tabagismo cigar* cannabis marijuana marihuana "
    "maconha cocain[ae] amphetamines? anfetaminas? inhalants? inhalantes? inalantes? sedatives? "
    "sedantes? sedativos? hallucinogens? alucinogenos? opioid* opiaceos? drugs? drogas?"
)
_HEALTH_CONDITION_KEYWORDS = (
    "depress* depresi* anxiety ansiedade? autis* adhd tdah d[iy]slexi[ac] diabetes asthma asma "
    "epileps[yi]a? deaf(ness)? blindness ceguera sordera cegueira surdez surd[oa]s? sord[oa]s?"
)
# The field names of Banner, PeopleSoft, IPEDS, HESA and the US and UK school censuses.
_SYSTEM_CODE_KEYWORDS = (
    "gndr sex(id|ort|cd|code) ethn* ethcty hisp citz relg relblf vtyp gorvisa gobintl gorprac "
    "sgrdisa sprmedi disall dsa spld vera pell(elig|grant|recip|flag|ind|status|award)* efc fgen "
    "iep sped ehcp 504_plan section_504 frpl frl (ever)?fsm [sw]?imd nimdm idaci polar_[2-5] "
    "tundra ns_?sec"
)
_SENSITIVE_NAME_PATTERN = compile_keywords(
    "sex sexo sexual* *gender* genero geslacht male female mujer hombre mulher homem feminin[oa] "
    "femenin[oa] masculin[oa] *ethnicity etni* race raza raca cor afro* latin[oax] roma "
    "nationality nacionality nacionalidade? nationaliteit (us)?citizen* ciudadania cidadania "
    "country pais_de_(orig|nac|nasc|proc|resid)* im*migra* inmigra* migra* deficien* nee illness "
    "disease suicid* enfermedad* doencas? substances? sustancias? substancias? smok* fuma* drink* "
    "pronouns? pronombres? pronomes? accommodations "
    "cota quotas? stratum strata deprivation primera_generacion primeira_geracao "
    f"{_GROUP_KEYWORDS} {_SUBSTANCE_KEYWORDS} {_HEALTH_CONDITION_KEYWORDS} {_SYSTEM_CODE_KEYWORDS}"
)
# Sensitive only outside an academic context: health is also a field of study, and a foreign
# language is a subject.
_AMBIGUOUS_NAME_PATTERN = compile_keywords(
    "health medical psych(osocial|ological|iatric) salud saude psico(s?social|logic[oa]) "
    "counsel+ing psiquiatr* religi* international internacional intl foreign(er)? extranjer[oa] "
    "estrangeir[oa] overseas visa military"
)
_ACADEMIC_CONTEXT_PATTERN = compile_keywords(
    "facult* sciences? ciencias? program* course curso carrera area grade nota language lengua "
    "idioma lingua relations business school career academic financial"
)
# Sensitive only as the whole name, apart from qualifiers: "SEN status", but not "Sen project".
_WHOLE_NAME_PATTERN = compile_keywords(
    "sen send eal ell lep esl polar pared nation domicile eth bme sai carer blind white black "
    "asian pret[oa] pard[oa] negr[oa] indio paes tea"
)
_NAME_QUALIFIER_PATTERN = compile_keywords(
    "status ind indicator cd cde desc descr group grp category quintile decile band provision "
    "support marker eligible stu hesa ipeds"
)
_GROUP_LEVEL_PATTERN = compile_keywords(
    f"{_GROUP_KEYWORDS} {_HEALTH_CONDITION_KEYWORDS} alcohol* cota_[a-z0-9]+ stratum_[1-6] "
    "(international|foreign|overseas)_(students?|applicants?|nationals?|fees?) "
    "(estudiante|estudante|alumn[oa]|alun[oa])s?_(interna[ct]ional|extranjer|estrangeir)* "
    "^(international|overseas|extranjer[oa]|estrangeir[oa]|blind)$ "
    "black_(or|african|caribbean|british) asian_(or|british|american)"
)
# A level that names a subject, an institution or a job says nothing about who the student is.
_SUBJECT_LEVEL_PATTERN = compile_keywords(
    "studies sciences? literatures? history languages? nursing engineering bachelor_of bsc ba "
    "estudios estudos ciencias? literaturas? historia lenguas? linguas? licenciatura enfermeria "
    "enfermagem ingenieria engenharia professionals? workers?"
)
_SUBJECT_NAME_PATTERN = compile_keywords(
    "course program(me|a)? major minor degree subject module faculty department school college "
    "occupation employer city town account login curso carrera asignatura materia disciplina "
    "facultad faculdade departamento colegio escuela escola ocupacion ocupacao municipio ciudad "
    "cidade barrio bairro"
)
# With one of these words, a name is about the student's access or support, whatever its subject.
_ACCESS_NAME_PATTERN = compile_keywords(
    "admission entry access route mode support aid special admision ingreso acceso apoyo especial "
    "admissao ingresso acesso apoio modalidade? vagas? cupos?"
)
_QUOTA_LEVEL_PATTERN = compile_keywords("cotas cotistas? cota_[a-z0-9]+ quotas? cupos? ppi pc_?d")
_MALE_PATTERN = compile_keywords(
    "m male man men boy hombre masculino varon homem masc mr sr senor senhor he_him(_his)?"
)
_FEMALE_PATTERN = compile_keywords(
    "f female woman women girl mujer femenino mulher feminino fem ms mrs miss sra srta senora "
    "senhora she_her(_hers)?"
)
# These also have other meanings, so they count only where they are most of a column's levels.
_WEAK_LEVEL_PATTERN = compile_keywords(
    "white black asian caucasian mixed blanc[oa] negr[oa] mestiz[oa] mulat[oa] branc[oa] pret[oa] "
    "pard[oa] amarel[oa] british portuguese spanish brazilian chinese indian american "
    "colombian[oa]? mexican[oa]? venezolan[oa] venezuelan[oa]? peruan[oa] chilen[oa] "
    "argentin[oa] ecuatorian[oa] espanola brasileir[oa] portuguesa angolan[oa]? latin[oax] roma "
    "auditiva motora motriz intelectual blind cota christian muslim jewish hindu sikh buddhist "
    "atheist evangelic[oa] ate[ou] espirita heterosexual heterossexual bisexual bissexual gay "
    f"lesbian {_GROUP_KEYWORDS} {_SUBSTANCE_KEYWORDS} {_HEALTH_CONDITION_KEYWORDS}"
)
# The admission lists of Brazil's quota law: L1 to L16 until 2023, then LB_PPI, LI_EP and so on.
_NUMBERED_QUOTA_PATTERN = re.compile(r"l 0?(\d\d?)")
_NAMED_QUOTA_PATTERN = re.compile(r"l[bi] (ppi|q|pc ?d|ep)")
_FEDERAL_QUOTA_NUMBERS = frozenset({1, 2, 5, 6, 9, 10, 13, 14})
_OPEN_COMPETITION_LEVELS = frozenset({"ac", "a 0", "ampla"})
_MAX_INSPECTED_LEVEL_COUNT = 250


def has_sensitive_name_or_levels(column: Column) -> bool:
    return is_sensitive_name(column.name) or (
        column.column_type is ColumnType.CATEGORY
        and len(column.values.levels) <= _MAX_INSPECTED_LEVEL_COUNT
        and _has_sensitive_levels(column.name, column.values.levels)
    )


def is_sensitive_name(name: str) -> bool:
    """Return whether `name` denotes a sensitive attribute. So may the option after a colon."""
    words = normalize_words(name)
    if _SENSITIVE_NAME_PATTERN.search(words):
        return True
    last_words = _NAME_QUALIFIER_PATTERN.sub("", normalize_words(name.rpartition(": ")[2]))
    if matches_only(last_words, _WHOLE_NAME_PATTERN):
        return True
    has_ambiguous_word = _AMBIGUOUS_NAME_PATTERN.search(words) is not None
    return has_ambiguous_word and not _ACADEMIC_CONTEXT_PATTERN.search(words)


def mentions_sensitive_group(level: str) -> bool:
    """Return whether `level` names a sensitive group, even as the subject of a course."""
    words = normalize_words(level)
    return bool(_GROUP_LEVEL_PATTERN.search(words) or _NAMED_QUOTA_PATTERN.fullmatch(words))


def _has_sensitive_levels(column_name: str, raw_levels: Sequence[str]) -> bool:
    """Return whether one of `raw_levels`, or their set, puts students in a sensitive group."""
    levels = list(map(normalize_words, raw_levels))
    if _has_both_sexes(levels) or _has_group_codes(levels):
        return True
    name_words = normalize_words(column_name)
    is_subject_column = bool(
        _SUBJECT_NAME_PATTERN.search(name_words) and not _ACCESS_NAME_PATTERN.search(name_words)
    )
    levels = [level for level in levels if level != "disabled" or "enabled" not in levels]
    personal_levels = [level for level in levels if not _SUBJECT_LEVEL_PATTERN.search(level)]
    group_pattern = _QUOTA_LEVEL_PATTERN if is_subject_column else _GROUP_LEVEL_PATTERN
    if any(map(group_pattern.search, personal_levels)):
        return True
    weak_level_count = sum(
        bool(_WEAK_LEVEL_PATTERN.search(level)) or level in _load_country_names()
        for level in personal_levels
    )
    return weak_level_count >= max(2, len(levels) / 2)


def _has_both_sexes(levels: Sequence[str]) -> bool:
    has_both_sexes = all(
        any(map(pattern.fullmatch, levels)) for pattern in (_MALE_PATTERN, _FEMALE_PATTERN)
    )
    # Among many single letters, M and F are grades or group names.
    return has_both_sexes and len(levels) <= (4 if max(map(len, levels)) == 1 else 8)


def _has_group_codes(levels: Sequence[str]) -> bool:
    """Return whether the normalized `levels` are IPEDS race codes or Brazilian quota codes."""
    if {"wh", "bl"} <= set(levels) or any(map(_NAMED_QUOTA_PATTERN.fullmatch, levels)):
        return True
    numbers = {int(match[1]) for match in map(_NUMBERED_QUOTA_PATTERN.fullmatch, levels) if match}
    if numbers and not _OPEN_COMPETITION_LEVELS.isdisjoint(levels):
        return True
    # L1, L2, L3 are levels of study. The quota lists skip 3 and 4.
    return len(numbers) >= 3 and numbers <= _FEDERAL_QUOTA_NUMBERS


@cache
def _load_country_names() -> frozenset[str]:
    territories = (Locale.parse(locale).territories.items() for locale in LOCALES.values())
    return frozenset(
        normalize_words(name)
        for territory_items in territories
        for code, name in territory_items
        if code.isalpha()
    )
