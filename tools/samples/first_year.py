"""Five terms of new students, with the 26 columns of the first-year study."""

from random import Random

from tools.samples.sample import (
    GeneratedSample,
    SampleRow,
    draw_bernoulli,
    draw_weighted_choice,
    round_and_clamp,
)

SEED = 2
# Each term's entrant count and its offset to the log odds of dropout.
TERM_PARAMETERS = {
    "2017-1": (720, 0.1),
    "2017-2": (480, 0.25),
    "2018-1": (700, -0.1),
    "2018-2": (460, 0.15),
    "2019-1": (640, -0.15),
}
# The share of students who score above zero, and the log odds that each point adds.
SUBSTANCE_PARAMETERS = {
    "tobacco": (0.24, 0.03),
    "alcohol": (0.62, 0.025),
    "cannabis": (0.14, 0.05),
    "cocaine": (0.04, 0.05),
    "amphetamine": (0.03, 0.03),
    "inhalants": (0.03, 0.03),
    "sedatives": (0.05, 0.03),
    "hallucinogens": (0.04, 0.0),
    "opioids": (0.02, 0.02),
    "other drugs": (0.02, 0.02),
}
LEARNING_STYLE_LOG_ODDS = {
    "Converger": -0.2,
    "Diverger": 0.15,
    "Assimilator": -0.1,
    "Accommodator": 0.15,
}
RISK_LEVELS = ("Low", "Medium", "High")
RISK_LOG_ODDS = {
    "Academic risk": 0.42,
    "Family risk": 0.22,
    "Economic risk": 0.05,
    "Psychosocial risk": 0.0,
    "Depression level": 0.3,
    "Anxiety level": 0.0,
}
SENSITIVE_COLUMNS = (
    "Sex",
    "Stratum",
    "Psychosocial risk",
    "Depression level",
    "Anxiety level",
    *(f"ASSIST {substance} value" for substance in SUBSTANCE_PARAMETERS),
)


def generate_first_year_sample() -> GeneratedSample:
    random = Random(SEED)
    rows: list[SampleRow] = []
    for term, (entrant_count, log_odds_offset) in TERM_PARAMETERS.items():
        for _entrant_index in range(entrant_count):
            student_id = f"S{len(rows) + 10001}"
            rows.append(
                {
                    "Student number": student_id,
                    "Entry term": term,
                    **_generate_student(random, log_odds_offset),
                }
            )
    return GeneratedSample(
        name="first_year",
        sheet_name="Students",
        rows=rows,
        notice_sheet_name="Synthetic data",
        notice_lines=(
            "This data is synthetic.",
            "A program generated it for trying out Permanencia, and it describes no real person.",
            "It supports no conclusion about real students.",
        ),
        config={
            "outcome": {"rule": "values", "column": "Outcome", "positive": ["Dropped out"]},
            "measures": "observed",
            "used_at": "entry",
            "columns": {name: {"role": "predictor"} for name in SENSITIVE_COLUMNS},
        },
    )


def _generate_student(random: Random, log_odds_offset: float) -> SampleRow:
    stratum = draw_weighted_choice(random, {1: 16, 2: 30, 3: 31, 4: 14, 5: 6, 6: 3})
    is_private_school = draw_bernoulli(random, 0.7 * (stratum - 3))
    is_male = random.random() < 0.57
    ability = random.gauss(0.12 * (stratum - 3) + 0.2 * is_private_school, 1)
    stress = random.gauss(0, 1)
    row: SampleRow = {
        "Age": round_and_clamp(16, 16.5 + random.expovariate(1 / 3.5), 48),
        "Sex": "Male" if is_male else "Female",
        "Stratum": stratum,
        "Type of school": "Private" if is_private_school else "Public",
        "State test score": round_and_clamp(150, 285 + 38 * ability, 470),
        "Tuition cost": 10_000 * round_and_clamp(120, random.gauss(230 + 55 * stratum, 50), 900),
    }
    log_odds = (
        -2.45
        + log_odds_offset
        + 0.3 * is_male
        - 0.4 * ability
        - 0.1 * (stratum - 3)
        - 0.2 * is_private_school
    )
    risk_score_means = {"Academic risk": -0.5 * ability, "Economic risk": -0.45 * (stratum - 3)}
    for name, coefficient in RISK_LOG_ODDS.items():
        score = random.gauss(risk_score_means.get(name, 0.6 * stress), 0.85)
        level_index = (score > 0.1) + (score > 1.1)
        row[name] = RISK_LEVELS[level_index]
        log_odds += coefficient * level_index
    use_propensity = random.lognormvariate(0.15 * stress - 0.15, 0.55)
    for substance, (prevalence, coefficient) in SUBSTANCE_PARAMETERS.items():
        is_user = random.random() < prevalence * use_propensity
        points = round_and_clamp(2, 2 + random.expovariate(1 / 6), 39) if is_user else 0
        row[f"ASSIST {substance} value"] = points
        log_odds += coefficient * points
    student_style = random.choice(list(LEARNING_STYLE_LOG_ODDS))
    for style in LEARNING_STYLE_LOG_ODDS:
        row[f"Learning style: {style}"] = "Yes" if style == student_style else "No"
    has_dropped_out = draw_bernoulli(random, log_odds + LEARNING_STYLE_LOG_ODDS[student_style])
    row["Outcome"] = "Dropped out" if has_dropped_out else "Enrolled"
    return row
