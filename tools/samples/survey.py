"""A Spanish retention survey whose counts follow the nested benchmark study's."""

from collections.abc import Mapping
from random import Random

from tools.samples.sample import GeneratedSample, SampleRow

SEED = 0
ALLOCATION_COLUMN = "Reparto de 100 puntos entre motivos"
ANSWER_TEMPLATE = "Personal: {}, Socioeconómico: {}, Académico: {}"

# For each answer, its count among the 256 events and among the 77 non-events.
PREDICTOR_LEVEL_COUNTS: dict[str, Mapping[str | int, tuple[int, int]]] = {
    "Programa académico": {
        "Biología": (44, 17),
        "Estadística": (50, 8),
        "Geografía": (31, 17),
        "Gestión Cultural": (29, 8),
        "Ingeniería Biológica": (33, 9),
        "Ingeniería Mecatrónica": (69, 18),
    },
    "Tipo de vivienda": {"Propia o familiar": (165, 36), "Arrendada": (91, 41)},
    "Recibe apoyo económico": {"Sí": (151, 32), "No": (105, 45)},
    "Intención de retiro por motivos socioeconómicos": {
        1: (40, 10),
        2: (39, 9),
        3: (58, 15),
        4: (56, 18),
        5: (63, 25),
    },
    "Intención de retiro por motivos académicos": {
        1: (20, 5),
        2: (24, 5),
        3: (47, 11),
        4: (68, 16),
        5: (97, 40),
    },
    "Factor socioeconómico que podría llevar al retiro": {
        "Falta de recursos": (117, 20),
        "Costo del transporte": (47, 9),
        "Necesidad de trabajar": (31, 7),
        "Costo de la vivienda": (15, 4),
        "Ningún factor en particular": (44, 36),
        "Falta de apoyo estatal": (1, 1),
        "Salud o bienestar": (1, 0),
    },
}
# Indices of the domains with a weight, the answer count, and the count whose total is not 100.
PARTIAL_PATTERNS = (
    ((), 20, 0),
    ((1, 2), 16, 1),
    ((1,), 15, 1),
    ((2,), 10, 1),
    ((0, 2), 9, 0),
    ((0, 1), 6, 0),
    ((0,), 1, 0),
)
# Sixteen misspelt answers and five with a weight under 1: the 21 that the literal reading misses.
MISSPELT_TEMPLATE_COUNTS = {
    "Personales: {}, Socioeconómicos: {}, Académicos: {}": 4,
    "Personal: {}, Socioeconomico: {}, Academico: {}": 4,
    "personal {}% socioeconómico {}% académico {}%": 3,
    "Personal: {}, Socioeconómico: {}, Acadmico: {}": 2,
    "Persnal: {}, Socioeconómico: {}, Académico: {}": 2,
    "Personal: {}, Socio-económica: {}, Académica: {}": 1,
}
DECIMAL_COMMA_WEIGHTS = (
    ("0,5", "59,5", "40"),
    ("0,5", "49,5", "50"),
    ("30", "69,5", "0,5"),
    ("19,9", "0,1", "80"),
    ("0,2", "39,8", "60"),
    ("33,3", "33,3", "33,4"),
    ("33,3", "33,4", "33,3"),
    ("12,5", "37,5", "50"),
)
EVENT_COUNT, INVALID_TOTAL_EVENT_COUNT = 256, 22
INVALID_TOTALS = (60, 80, 90, 90, 95, 105, 110, 110, 120, 150)


def generate_survey_sample() -> GeneratedSample:
    random = Random(SEED)
    rows: list[SampleRow] = []
    for class_index, answers in enumerate(
        (_generate_event_answers(random), _generate_non_event_answers(random))
    ):
        columns = {
            name: _expand_and_shuffle(
                random, {level: counts[class_index] for level, counts in levels.items()}
            )
            for name, levels in PREDICTOR_LEVEL_COUNTS.items()
        }
        for index, answer in enumerate(answers):
            rows.append({name: cells[index] for name, cells in columns.items()})
            rows[-1][ALLOCATION_COLUMN] = answer
    random.shuffle(rows)
    return GeneratedSample(
        name="survey",
        sheet_name="Encuesta",
        rows=[
            {"Número de respuesta": response_number, **row}
            for response_number, row in enumerate(rows, 1)
        ],
        notice_sheet_name="Datos sintéticos",
        notice_lines=(
            "Estos datos son sintéticos.",
            "Los generó un programa para probar Permanencia y no describen a ninguna persona.",
            "No sirven para sacar conclusiones sobre estudiantes reales.",
        ),
        config={
            "outcome": {"rule": "allocation", "column": ALLOCATION_COLUMN},
            "measures": "perception",
        },
    )


def _expand_and_shuffle[T](random: Random, counts: Mapping[T, int]) -> list[T]:
    values = [value for value, count in counts.items() for _repeat_index in range(count)]
    random.shuffle(values)
    return values


def _generate_weights(
    random: Random, domain_indices: tuple[int, ...], has_valid_total: bool = True
) -> list[int]:
    """Return three weights, positive at `domain_indices` and zero elsewhere."""
    total = 100 if has_valid_total else random.choice(INVALID_TOTALS)
    step = 10 if total % 10 == 0 and random.random() < 0.75 else 5
    boundaries = [
        0,
        *sorted(random.sample(range(step, total, step), max(len(domain_indices) - 1, 0))),
        total,
    ]
    weights = [0, 0, 0]
    for index, domain_index in enumerate(domain_indices):
        weights[domain_index] = boundaries[index + 1] - boundaries[index]
    return weights


def _generate_event_answers(random: Random) -> list[str]:
    answers = [ANSWER_TEMPLATE.format(*weights) for weights in DECIMAL_COMMA_WEIGHTS]
    answers += [
        template.format(*_generate_weights(random, (0, 1, 2)))
        for template in _expand_and_shuffle(random, MISSPELT_TEMPLATE_COUNTS)
    ]
    for index in range(EVENT_COUNT - len(answers)):
        answers.append(
            ANSWER_TEMPLATE.format(
                *_generate_weights(random, (0, 1, 2), index >= INVALID_TOTAL_EVENT_COUNT)
            )
        )
    return answers


def _generate_non_event_answers(random: Random) -> list[str]:
    return [
        ANSWER_TEMPLATE.format(
            *_generate_weights(random, domain_indices, index >= invalid_total_count)
        )
        for domain_indices, count, invalid_total_count in PARTIAL_PATTERNS
        for index in range(count)
    ]
