"""Prose descriptions of a validation plan, for the protocol page and the method section."""

from engine.config.protocol import (
    RESAMPLING_TITLES,
    ResamplingMethod,
    ThresholdObjective,
    ThresholdRule,
    ValidationScheme,
)
from engine.core.messages import Message, _, join_sentences, ngettext
from engine.models.preprocessing.encoding import MIN_LEVEL_FREQUENCY, EncodingScheme
from engine.validation.plan import ValidationPlan

_ENCODING_DESCRIPTIONS = {
    EncodingScheme.PLAIN: _("Gaps are filled with the median or the most frequent value."),
    EncodingScheme.COMPACT: _(
        "Gaps are filled with a typical value, and ordered categories are used as numbers."
    ),
    EncodingScheme.THOROUGH: _(
        "Gaps are marked as such, and values with under {rows} training rows are pooled.",
        rows=MIN_LEVEL_FREQUENCY,
    ),
}


def describe_splits(plan: ValidationPlan) -> Message:
    if plan.validation is ValidationScheme.FOLDS:
        description = ngettext(
            "Students are split at random into {folds} groups, each tested by models trained on "
            "the others.",
            "Students are split at random into {folds} groups, each tested by models trained on "
            "the others. This is done {count} times.",
            plan.repeat_count,
            folds=plan.protocol.fold_count,
        )
    elif plan.validation is ValidationScheme.HOLDOUT:
        description = _("A random quarter of the students is tested by models trained on the rest.")
    elif plan.validation is ValidationScheme.FORWARD:
        description = _(
            "Each later term is tested by models trained on the earlier terms whose outcomes were "
            "known when it began. Rows with no term are not used."
        )
    else:
        description = _(
            "Each term is tested by models trained on the other terms' other students. Rows with "
            "no term are not tested."
        )
    if plan.final_split is None:
        return description
    final_split_note = _(
        "Each student's first row is used, and a random fifth is set aside for a final test."
    )
    return join_sentences(final_split_note, description)


def describe_plan(plan: ValidationPlan) -> Message:
    """Describe the splits, preprocessing, calibration and threshold rule of `plan`."""
    protocol, preprocessing = plan.protocol, plan.protocol.preprocessing
    sentences = [describe_splits(plan), _ENCODING_DESCRIPTIONS[preprocessing.encoding]]
    if preprocessing.has_pruning:
        sentences.append(
            _("An isolation forest removes outliers, and weak columns are eliminated one by one.")
        )
    if preprocessing.resampling is not ResamplingMethod.NONE:
        method = RESAMPLING_TITLES[preprocessing.resampling]
        sentences.append(_("The training classes are evened out by {method}.", method=method))
    if protocol.is_calibrated:
        sentences.append(_("Probabilities are calibrated."))
    training_note = _(
        "Everything is learned from training students only; settings, calibration and thresholds "
        "come from a further three-way split of them."
    )
    return join_sentences(*sentences, describe_threshold(protocol.threshold_rule), training_note)


def describe_threshold(rule: ThresholdRule) -> Message:
    return {
        ThresholdObjective.BALANCED_ACCURACY: _(
            "Each threshold gives the best balanced accuracy among training students."
        ),
        ThresholdObjective.SENSITIVITY: _(
            "Each threshold finds {share:.0%} of the events among training students.",
            share=rule.target,
        ),
        ThresholdObjective.CAPACITY: _(
            "Each threshold flags up to {share:.0%} of the training students.", share=rule.target
        ),
        ThresholdObjective.FIXED: _("The threshold is fixed at {value}.", value=rule.target),
    }[rule.aim]
