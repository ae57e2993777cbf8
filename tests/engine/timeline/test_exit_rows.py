"""A file gives the same labels whether an exit is dated in the last term or in the next."""

from itertools import pairwise

import pandas as pd
import pytest

from tests.engine.outcomes.pipeline_helpers import create_frame_config, prepare_frame
from tests.engine.timeline.simulation import (
    REGISTER_RULE,
    build_register,
    select_visible_columns,
    simulate_history,
)
from tests.study_driver import suggest_outcome


@pytest.mark.parametrize("has_extra_row", [False, True])
def test_exit_status_in_the_first_missed_term_is_not_an_enrolment(tmp_path, has_extra_row):
    history = simulate_history(seed=4, intake_count=40, term_count=10)
    terms = sorted(set(history.Term))
    labelled_rows = history[history.Term < terms[-2]]
    frame = select_visible_columns(history).assign(Status=history.ending.replace("", "Enrolled"))
    if has_extra_row:
        exit_rows = frame[frame.Status == "Withdrawn"][["Student ID", "Term", "Status"]]
        exit_rows["Term"] = [terms[terms.index(term) + 1] for term in exit_rows.Term]
        frame = pd.concat([frame.replace({"Withdrawn": "Enrolled"}), exit_rows])
    rule = suggest_outcome(create_frame_config(tmp_path, frame))
    labels = prepare_frame(tmp_path, frame, outcome=rule).outcome.labels
    assert (labels >= 0).sum() == len(labelled_rows)
    assert (labels == 1).sum() == (labelled_rows.ending == "Withdrawn").sum()


def test_register_with_the_first_missed_term_asks_and_the_answer_gives_the_true_labels(tmp_path):
    history = simulate_history(seed=4, intake_count=40, term_count=10)
    terms = sorted(set(history.Term))
    labelled_rows = history[history.Term < terms[-1]]
    register = build_register(history)
    register["Exit term"] = register["Exit term"].replace(dict(pairwise(terms)))
    findings = prepare_frame(tmp_path, register, outcome=REGISTER_RULE).findings
    (question,) = (finding for finding in findings if finding.is_blocking)
    rule = REGISTER_RULE | question.fixes[0].patch["outcome"]
    data = prepare_frame(tmp_path, register, outcome=rule)
    assert not any(finding.is_blocking for finding in data.findings)
    assert (data.outcome.labels >= 0).sum() == len(labelled_rows)
    assert (data.outcome.labels == 1).sum() == (labelled_rows.ending == "Withdrawn").sum()
