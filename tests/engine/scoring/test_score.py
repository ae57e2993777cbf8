import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from tests.engine.scoring.cohorts import (
    OUTCOME_FLAGS,
    create_study_file,
    run_cli,
    run_follow_up_command,
    run_score_command,
    write_csv,
)
from tests.files import EDGE_CASE_DIRECTORY
from tests.students import generate_students


@pytest.fixture(scope="module")
def study_path(tmp_path_factory):
    """Return the path of a study whose source file has been deleted."""
    directory = tmp_path_factory.mktemp("study")
    frame = generate_students(800).assign(sex=["female", "male"] * 400)
    source_path = write_csv(frame, directory / "past.csv")
    predictor_flags = ["--predictors", "grade", "housing", "attendance", "sex"]
    saved_path = create_study_file(
        source_path, directory, *OUTCOME_FLAGS, *predictor_flags, "--confirm-timing"
    )
    source_path.unlink()
    return saved_path


def generate_cohort(row_count=400, **options):
    return generate_past_cohort(row_count, **options).drop(columns="result")


def generate_past_cohort(row_count=400, **options):
    frame = generate_students(row_count, seed=1, **options).assign(
        sex=["female", "male"] * (row_count // 2)
    )
    return frame.assign(student_id=[f"N{index:04}" for index in range(row_count)])


def test_student_list_matches_independent_logistic_regression(study_path, tmp_path):
    cohort = generate_cohort(has_missing_values=False)
    student_list = run_score_command(
        study_path,
        write_csv(cohort, tmp_path / "new.csv"),
        tmp_path / "l.xlsx",
        "--capacity",
        30,
    )

    def build_feature_matrix(frame):
        return np.column_stack([frame.grade, frame.housing == "rented"])

    training_frame = generate_students(800)
    model = LogisticRegression(C=np.inf).fit(
        build_feature_matrix(training_frame), training_frame.result == "Dropout"
    )
    expected = model.predict_proba(
        build_feature_matrix(cohort.set_index("student_id").loc[student_list.Student])
    )[:, 1]
    assert np.abs(student_list.Probability - expected).mean() < 0.04
    assert student_list.Probability.is_monotonic_decreasing
    assert list(student_list.Rank) == list(range(1, 401))
    assert list(student_list.Invited) == ["Yes"] * 30 + ["No"] * 370
    assert set(student_list.Band[student_list.Probability >= 0.8]) == {"High"}
    assert student_list["Reason 1"].iloc[0].startswith("grade is ")
    assert "sex" not in " ".join(student_list.filter(like="Reason").stack().dropna())
    assert student_list.Contacted.isna().all()
    assert (tmp_path / "l.xlsx").stat().st_mode & 0o077 == 0


def test_student_list_is_invariant_to_file_layout_and_encoding(study_path, tmp_path):
    cohort = generate_cohort()
    altered_cohort = cohort.sample(frac=1, random_state=0)[cohort.columns[::-1]]
    altered_cohort = altered_cohort.assign(housing=altered_cohort.housing.str.upper()).rename(
        columns=str.title
    )
    altered_cohort = altered_cohort.rename(columns={"Grade": "Nota", "Attendance": "ATTÉNDANCE "})
    cohort_path = write_csv(
        altered_cohort, tmp_path / "untidy.csv", sep=";", decimal=",", encoding="cp1252"
    )
    expected = run_score_command(
        study_path, write_csv(cohort, tmp_path / "new.csv"), tmp_path / "clean.xlsx"
    )
    actual = run_score_command(
        study_path, cohort_path, tmp_path / "again.xlsx", "--match", "grade", "Nota"
    )
    pd.testing.assert_frame_equal(actual, expected)


def test_score_error_names_missing_column(study_path, tmp_path, capsys):
    cohort_path = write_csv(generate_cohort().drop(columns="housing"), tmp_path / "new.csv")
    assert run_cli("score", study_path, cohort_path, "--out", tmp_path / "l.xlsx") == 2
    assert "“housing”" in capsys.readouterr().err


def test_changed_scale_blocks_scoring_until_multiplier_is_given(study_path, tmp_path, capsys):
    cohort = generate_cohort()
    cohort_path = write_csv(cohort.assign(grade=cohort.grade * 20), tmp_path / "hundred.csv")
    assert run_cli("score", study_path, cohort_path, "--out", tmp_path / "l.xlsx") == 3
    assert '--multiply "grade" 0.05' in capsys.readouterr().err
    assert not (tmp_path / "l.xlsx").exists()
    rescaled_list = run_score_command(
        study_path, cohort_path, tmp_path / "l.xlsx", "--multiply", "GRADE", 0.05
    )
    expected = run_score_command(
        study_path, write_csv(cohort, tmp_path / "new.csv"), tmp_path / "clean.xlsx"
    )
    assert np.allclose(rescaled_list.Probability, expected.Probability)


def test_unusual_rows_are_scored_and_flagged_and_duplicates_are_listed_once(study_path, tmp_path):
    cohort = generate_cohort(has_missing_values=False).assign(attendance=70)
    cohort.loc[0, "housing"] = "boat"
    cohort.loc[1, "attendance"] = 140
    cohort.loc[2, "student_id"] = "S70003"
    cohort_with_duplicate = pd.concat([cohort, cohort.iloc[[5]].assign(grade=2.0)])
    student_list = run_score_command(
        study_path, write_csv(cohort_with_duplicate, tmp_path / "new.csv"), tmp_path / "l.xlsx"
    ).set_index("Student")
    assert len(student_list) == 400
    assert "housing" in student_list.Check["N0000"]
    assert "attendance" in student_list.Check["N0001"]
    assert list(student_list.index[student_list["In training data"] == "Yes"]) == ["S70003"]


@pytest.mark.parametrize(
    ("transform", "expected_warning"),
    [
        (lambda cohort: cohort, None),
        (lambda cohort: cohort.assign(grade=cohort.grade - 0.5), "“grade” has shifted"),
        (
            lambda cohort: cohort.assign(housing=cohort.housing.replace("own", "rented")),
            "mix of “housing”",
        ),
        (
            lambda cohort: cohort.assign(grade=cohort.grade.where(cohort.index % 3 > 0)),
            "“grade” is missing for 3",
        ),
    ],
)
def test_score_warns_only_on_drifted_column(
    study_path, tmp_path, capsys, transform, expected_warning
):
    run_score_command(
        study_path,
        write_csv(transform(generate_cohort()), tmp_path / "new.csv"),
        tmp_path / "l.xlsx",
    )
    stderr = capsys.readouterr().err
    assert expected_warning in stderr if expected_warning else not stderr


def test_score_enforces_verdict_and_does_not_overwrite_list(tmp_path):
    cohort_path, list_path = write_csv(generate_cohort(), tmp_path / "new.csv"), tmp_path / "l.xlsx"
    noise_study_path = create_study_file(
        write_csv(generate_students(300, signal=0), tmp_path / "noise.csv"),
        tmp_path / "a",
        *OUTCOME_FLAGS,
    )
    assert (
        run_cli(
            "score", noise_study_path, cohort_path, "--out", list_path, "--override", "We insist"
        )
        == 3
    )
    unconfirmed_study_path = create_study_file(
        write_csv(generate_students(400), tmp_path / "past.csv"), tmp_path / "b", *OUTCOME_FLAGS
    )
    assert run_cli("score", unconfirmed_study_path, cohort_path, "--out", list_path) == 3
    assert not list_path.exists()
    run_score_command(
        unconfirmed_study_path, cohort_path, list_path, "--override", "Agreed by the dean"
    )
    assert "Agreed by the dean" in str(list(openpyxl.load_workbook(list_path).active.values))
    assert (
        run_cli(
            "score", unconfirmed_study_path, cohort_path, "--out", list_path, "--override", "Again"
        )
        == 2
    )


@pytest.mark.parametrize(
    ("signal", "expected_advice"), [(1, "continue"), (0.35, "retrain"), (0, "stop")]
)
def test_follow_up_reports_list_auc_and_advice(
    study_path, tmp_path, capsys, signal, expected_advice
):
    cohort = generate_past_cohort(1200, signal=signal)
    cohort_path = write_csv(cohort.drop(columns="result"), tmp_path / "new.csv")
    student_list = run_score_command(study_path, cohort_path, tmp_path / "l.xlsx")
    outcomes_path = write_csv(cohort[["result", "student_id"]][::-1], tmp_path / "later.csv")
    report = run_follow_up_command(capsys, study_path, cohort_path, "--outcomes", outcomes_path)
    labels = cohort.set_index("student_id").result[student_list.Student] == "Dropout"
    assert report["roc_auc"] == pytest.approx(roc_auc_score(labels, student_list.Probability))
    assert (report["rows"], report["events"], report["advice"]) == (
        1200,
        labels.sum(),
        expected_advice,
    )


def test_follow_up_with_contacts_does_not_attribute_intervention_effect_to_model(
    study_path, tmp_path, capsys
):
    cohort, list_path = generate_cohort(2000), tmp_path / "l.xlsx"
    cohort_path = write_csv(cohort, tmp_path / "new.csv")
    student_list = run_score_command(study_path, cohort_path, list_path, "--capacity", 500)
    risk = expit(logit(student_list.Probability) - 2.2 * (student_list.Invited == "Yes"))
    event_mask = np.random.default_rng(0).random(2000) < risk
    outcome_frame = pd.DataFrame(
        {"student_id": student_list.Student, "result": np.where(event_mask, "Dropout", "Graduate")}
    )
    outcomes_path = write_csv(outcome_frame, tmp_path / "later.csv")
    workbook = openpyxl.load_workbook(list_path)
    header_row = next(row for row in workbook.active.rows if row[0].value == "Student")
    contacted_header = next(cell for cell in header_row if cell.value == "Contacted")
    for row_index in range(520):
        contacted_header.offset(row=row_index + 1).value = (
            ("Sí", "x", "yes")[row_index % 3] if row_index < 500 else "no answer"
        )
    workbook.save(list_path)

    assert (
        run_follow_up_command(capsys, study_path, cohort_path, "--outcomes", outcomes_path)[
            "advice"
        ]
        == "retrain"
    )
    report_path = tmp_path / "follow-up.xlsx"
    assert (
        run_follow_up_command(
            capsys,
            study_path,
            cohort_path,
            "--outcomes",
            outcomes_path,
            "--list",
            list_path,
            "--out",
            report_path,
        )["advice"]
        == "wait"
    )
    rows = [
        [value for value in row if value is not None]
        for sheet in openpyxl.load_workbook(report_path)
        for row in sheet.values
    ]
    assert {500, event_mask[:500].sum()} <= set(
        next(row for row in rows if row[:1] == ["Contacted"])
    )
    assert "N0001" not in str(rows)


def test_student_list_stores_user_text_literally(study_path, tmp_path):
    sheet = openpyxl.load_workbook(EDGE_CASE_DIRECTORY / "text-stays-text.xlsx").active
    expected_texts = [row[1] for row in sheet.iter_rows(min_row=2, values_only=True)]
    cohort = generate_cohort()
    cohort.loc[: len(expected_texts) - 1, "student_id"] = expected_texts
    run_score_command(study_path, write_csv(cohort, tmp_path / "new.csv"), tmp_path / "l.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "l.xlsx").active for cell in row]
    assert set(expected_texts) <= {cell.value for cell in cells if cell.data_type == "s"}
    assert not [cell for cell in cells if cell.data_type in "fe"]


def test_only_students_without_outcome_are_listed(study_path, tmp_path):
    cohort = generate_past_cohort()
    cohort.loc[300:, "result"] = None
    student_list = run_score_command(
        study_path, write_csv(cohort, tmp_path / "new.csv"), tmp_path / "l.xlsx"
    )
    assert set(student_list.Student) == set(cohort.student_id[300:])


def test_scoring_applies_category_filter_but_not_date_filter(tmp_path):
    def add_application_dates(frame, year):
        return frame.assign(
            applied=[f"{year + index % 2}-03-{1 + index % 28:02}" for index in range(len(frame))]
        )

    filter_flags = [
        "--between",
        "applied",
        "2020-01-01",
        "2020-12-31",
        "--omit",
        "programme",
        "law",
        "zoology",
    ]
    training_path = write_csv(
        add_application_dates(generate_students(900), 2020), tmp_path / "past.csv"
    )
    study_path = create_study_file(
        training_path, tmp_path, *OUTCOME_FLAGS, *filter_flags, "--confirm-timing"
    )
    cohort = add_application_dates(generate_cohort(has_missing_values=False), 2024)
    student_list = run_score_command(
        study_path,
        write_csv(cohort, tmp_path / "new.csv"),
        tmp_path / "l.xlsx",
        "--override",
        "A test",
    )
    assert set(student_list.Student) == set(cohort.student_id[cohort.programme != "law"])
