"""A Brazilian technical school with few dropouts, and the imbalanced-data study's variables."""

from random import Random

from tools.samples.sample import (
    GeneratedSample,
    SampleRow,
    draw_bernoulli,
    draw_weighted_choice,
    round_and_clamp,
)

SEED = 3
STUDENT_COUNT, DROPOUT_COUNT = 2000, 90
EDUCATION_LEVELS = (
    "Não estudou",
    "Fundamental incompleto",
    "Fundamental completo",
    "Médio incompleto",
    "Médio completo",
    "Superior incompleto",
    "Superior completo",
)
BACKGROUND_WEIGHTS = {
    "Campus": {"Centro": 34, "Litoral": 24, "Serra": 17, "Sertão": 14, "Vale": 11},
    "Curso": {
        "Informática": 28,
        "Edificações": 19,
        "Eletrotécnica": 17,
        "Agropecuária": 14,
        "Química": 12,
        "Administração": 10,
    },
    "Sexo": {"F": 51, "M": 49},
    "Raça": {"Parda": 54, "Branca": 33, "Preta": 9, "Amarela": 2, "Indígena": 2},
    "Necessidade especial": {"Não": 97, "Sim": 3},
    "Estado civil": {"Solteiro(a)": 97, "União estável": 2, "Casado(a)": 1},
    "Área residencial": {"Urbana": 79, "Rural": 21},
    "Mora com": {"Pais": 58, "Mãe": 26, "Pai": 4, "Parentes ou amigos": 10, "Cônjuge": 2},
    "Imóvel": {"Próprio": 64, "Alugado": 21, "Financiado": 7, "Cedido": 8},
    "Trabalho": {"Nunca trabalhou": 72, "Não trabalha": 17, "Estágio ou bolsa": 6, "Trabalha": 5},
    "Responsável financeiro": {"Pai": 47, "Mãe": 40, "Avós": 7, "Outros": 6},
}


def generate_school_sample() -> GeneratedSample:
    random = Random(SEED)
    students = [_generate_student(random) for _student_index in range(STUDENT_COUNT)]
    threshold = sorted(propensity for _row, propensity in students)[-DROPOUT_COUNT]
    return GeneratedSample(
        name="school",
        sheet_name="Alunos",
        rows=[
            {
                "Matrícula": f"A{student_number:05}",
                **row,
                "Situação": "Evadido" if propensity >= threshold else "Matriculado",
            }
            for student_number, (row, propensity) in enumerate(students, 1)
        ],
        notice_sheet_name="Dados sintéticos",
        notice_lines=(
            "Estes dados são sintéticos.",
            "Um programa os gerou para testar o Permanencia, e eles não descrevem nenhuma pessoa.",
            "Não servem para tirar conclusões sobre alunos reais.",
        ),
        config={
            "outcome": {"rule": "values", "column": "Situação", "positive": ["Evadido"]},
            "measures": "observed",
        },
    )


def _generate_student(random: Random) -> tuple[SampleRow, float]:
    """Return a student's row and latent dropout propensity."""
    row: SampleRow = {
        name: draw_weighted_choice(random, weights) for name, weights in BACKGROUND_WEIGHTS.items()
    }
    wealth = random.gauss(0, 1)
    mother_level, father_level = (
        round_and_clamp(0, random.gauss(baseline + wealth, 1.2), 6) for baseline in (3.3, 2.8)
    )
    guardian_level = father_level if row["Responsável financeiro"] == "Pai" else mother_level
    gap_year_count = draw_weighted_choice(random, {0: 76, 1: 15, 2: 5, 3: 3, 4: 1})
    row |= {
        "Escolaridade da mãe": EDUCATION_LEVELS[mother_level],
        "Escolaridade do pai": EDUCATION_LEVELS[father_level],
        "Escolaridade do responsável": EDUCATION_LEVELS[guardian_level],
        "Só estudou na rede pública": "Sim" if draw_bernoulli(random, 0.6 - wealth) else "Não",
        "Pessoas no domicílio": round_and_clamp(1, random.gauss(4, 1.3), 10),
        "Computadores em casa": round_and_clamp(0, random.gauss(0.9 + 0.5 * wealth, 0.6), 4),
        "Renda familiar em salários": round(random.lognormvariate(0.6 + 0.4 * wealth, 0.35), 1),
        "Anos entre o fundamental e o ingresso": gap_year_count,
    }
    ability, engagement = random.gauss(0.25 * wealth, 1), random.gauss(0, 1)
    for subject, baseline in (("Português", 73), ("Matemática", 66)):
        grade = round_and_clamp(0, random.gauss(baseline + 10 * ability + 4 * engagement, 7), 100)
        absence = random.lognormvariate(1.8 - 0.6 * engagement - 0.15 * ability, 0.35)
        row[f"Nota de {subject}"] = grade
        row[f"Frequência em {subject}"] = round_and_clamp(20, 100 - absence, 100)
        row[f"Dependências em {subject}"] = (grade < 55) + (grade < 40)
    propensity = (
        0.35 * gap_year_count
        + 0.5 * (row["Trabalho"] == "Trabalha")
        - 0.7 * ability
        - 0.7 * engagement
    )
    return row, random.gauss(propensity, 1.05)
