"""Classification metrics of held-out predictions. An undefined metric is NaN, never zero."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from engine.core.messages import Message, _
from engine.tables.arrays import BoolArray, FloatArray, IntArray

# The bootstrap resamples about this many rows in total, within the limits on its sample count.
_TARGET_BOOTSTRAP_ROW_COUNT = 2_000_000
_MIN_BOOTSTRAP_SAMPLE_COUNT = 200
_MAX_BOOTSTRAP_SAMPLE_COUNT = 1000
_MAX_BATCH_CELL_COUNT = 1_000_000


@dataclass(frozen=True)
class MetricSpec:
    """A metric's display text, its lower bound, and the case in which it is undefined."""

    title: Message
    description: Message
    min_value: float = 0.0
    undefined_reason: Message | None = None


METRIC_SPECS = {
    "roc_auc": MetricSpec(
        _("ROC AUC"),
        _(
            "How often a student with the event is ranked above one without it. 0.5 is a coin "
            "toss and 1 is perfect."
        ),
    ),
    "pr_auc": MetricSpec(
        _("PR AUC"),
        _(
            "The average precision over all thresholds. Guessing scores the share of students "
            "with the event, so read it against that share."
        ),
    ),
    "brier": MetricSpec(
        _("Brier score"),
        _("The mean squared error of the probabilities. Lower is better and 0 is perfect."),
    ),
    "balanced_accuracy": MetricSpec(
        _("Balanced accuracy"),
        _("The mean of sensitivity and specificity, also called UAR. 0.5 is a coin toss."),
    ),
    "g_mean": MetricSpec(
        _("G-mean"),
        _("The square root of sensitivity times specificity. It is low when either one is low."),
    ),
    "f1": MetricSpec(
        _("F1"),
        _("Combines precision and sensitivity. It is easily high when the event is common."),
    ),
    "mcc": MetricSpec(
        _("MCC"),
        _("The correlation between flags and outcomes. 0 is a coin toss and 1 is perfect."),
        min_value=-1.0,
        undefined_reason=_("the model flags everyone or nobody"),
    ),
    "sensitivity": MetricSpec(
        _("Sensitivity"), _("Of the students with the event, the share that the model flags.")
    ),
    "specificity": MetricSpec(
        _("Specificity"),
        _("Of the students without the event, the share that the model does not flag."),
    ),
    "precision": MetricSpec(
        _("Precision"),
        _("Of the students that the model flags, the share with the event."),
        undefined_reason=_("the model flags nobody"),
    ),
    "accuracy": MetricSpec(
        _("Accuracy"),
        _(
            "The share of students classified correctly, also called exact match. It flatters "
            "a model when one class is much larger."
        ),
    ),
    "hamming_loss": MetricSpec(
        _("Hamming loss"), _("The share of students classified wrongly: one minus accuracy.")
    ),
}


def compute_metrics(
    labels: IntArray, probabilities: FloatArray, flagged_mask: BoolArray
) -> dict[str, float]:
    """Return every metric in `METRIC_SPECS`, by key."""
    unit_weights = np.ones((1, len(labels)))
    metrics = compute_sample_metrics(labels, probabilities, flagged_mask, unit_weights)
    return {key: float(values[0]) for key, values in metrics.items()}


def compute_sample_metrics(
    labels: IntArray, probabilities: FloatArray, flagged_mask: BoolArray, sample_weights: FloatArray
) -> dict[str, FloatArray]:
    """Return every metric for many samples at once, each with shape (sample_count,).

    `sample_weights` has shape (sample_count, row_count) and gives the number of times that each
    sample contains each row.
    """
    tn, fp, fn, tp = (sample_weights @ np.eye(4)[2 * labels + flagged_mask]).T
    # Each sample's events and non-events at each distinct score, from the highest down.
    score_ranks = np.unique(-probabilities, return_inverse=True)[1]
    event_counts, non_event_counts = (
        sample_weights
        @ csr_array((labels == label, (np.arange(len(labels)), score_ranks)), dtype=float)
        for label in (1, 0)
    )
    cumulative_tp, cumulative_fp = event_counts.cumsum(axis=1), non_event_counts.cumsum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        sensitivity, specificity = tp / (tp + fn), tn / (tn + fp)
        sample_sizes = tp + fn + fp + tn
        precisions = np.nan_to_num(cumulative_tp / (cumulative_tp + cumulative_fp))
        return {
            "roc_auc": (non_event_counts * (cumulative_tp - event_counts / 2)).sum(axis=1)
            / ((tp + fn) * (tn + fp)),
            "pr_auc": (event_counts * precisions).sum(axis=1) / (tp + fn),
            "brier": sample_weights @ (probabilities - labels) ** 2 / sample_sizes,
            "balanced_accuracy": (sensitivity + specificity) / 2,
            "g_mean": np.sqrt(sensitivity * specificity),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "precision": tp / (tp + fp),
            "accuracy": (tp + tn) / sample_sizes,
            "hamming_loss": (fp + fn) / sample_sizes,
        }


def bootstrap_metrics(
    labels: IntArray,
    probabilities: FloatArray,
    flagged_mask: BoolArray,
    student_codes: IntArray,
    *,
    generator: np.random.Generator,
    total_row_count: int,
) -> dict[str, FloatArray]:
    """Return each metric in bootstrap samples of students, with shape (sample_count,).

    `total_row_count` counts the test rows of all splits. It sets `sample_count`, which is
    therefore the same for every split of a plan.
    """
    student_indices = np.unique(student_codes, return_inverse=True)[1]
    student_count = int(student_indices.max()) + 1
    sample_count = _TARGET_BOOTSTRAP_ROW_COUNT // total_row_count
    sample_count = min(max(sample_count, _MIN_BOOTSTRAP_SAMPLE_COUNT), _MAX_BOOTSTRAP_SAMPLE_COUNT)
    batch_size = max(1, _MAX_BATCH_CELL_COUNT // len(labels))
    batches = []
    for start_index in range(0, sample_count, batch_size):
        shape = min(batch_size, sample_count - start_index), student_count
        samples = generator.integers(student_count, size=shape)
        draw_counts = [np.bincount(sample, minlength=student_count) for sample in samples]
        sample_weights = np.array(draw_counts, float)[:, student_indices]
        batches.append(compute_sample_metrics(labels, probabilities, flagged_mask, sample_weights))
    return {key: np.concatenate([batch[key] for batch in batches]) for key in METRIC_SPECS}
