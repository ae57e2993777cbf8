"""The items of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378) that a report addresses."""

from collections.abc import Mapping

from engine.analysis.results import Analysis
from engine.api.report_model import SUMMARY_SECTION_KEY, CellFormat, ReportColumn, ReportTable
from engine.config.protocol import ResamplingMethod
from engine.core.messages import Message, _

# The item number, its topic, and the space-separated keys of the sections that address it.
_TRIPOD_ITEMS = (
    ("3b", _("What the model is meant for"), "method"),
    ("6b", _("Which rows were included"), "labels"),
    ("7", _("Checks of the data, and how it was prepared"), "method"),
    ("8a", _("The outcome's definition"), "method"),
    ("9a", _("Which predictors were chosen"), "method"),
    ("10", _("The result of the check on sample size"), "method"),
    ("11", _("What was done about gaps, and rows left out"), "method labels"),
    ("12a", _("How rows were split for training and testing"), "method"),
    ("12c", _("The models, their tuning and their internal validation"), "method settings"),
    ("12e", _("The measures and how models were compared"), "models comparisons"),
    ("13", _("How the classes were evened out"), "method imbalance"),
    ("14", _("How fairness was examined"), "fairness"),
    ("15", _("The model's output and its thresholds"), "settings bands"),
    ("20a", _("The flow of rows, with and without the event"), "labels"),
    ("20b", _("The students' characteristics"), "profiles groups"),
    ("23a", _("Performance with intervals"), "models"),
    ("23b", _("How performance varies between terms"), "terms"),
    ("25", _("What the results mean"), SUMMARY_SECTION_KEY),
    ("26", _("General limits"), SUMMARY_SECTION_KEY),
    ("27c", _("Next steps"), SUMMARY_SECTION_KEY),
)
_TRIPOD_NOTES = (
    _(
        "TRIPOD+AI is a checklist for reporting prediction models in health (Collins et al., BMJ "
        "2024;385:e078378). This table points to evidence, often for part of an item only. It is "
        "no claim of compliance."
    ),
    _(
        "A publication needs more than this report holds, such as the background (3a), the data's "
        "source and dates (5), the setting (6a), how predictors were measured (9b), ethical "
        "approval (17), funding and sharing (18), students' involvement (19) and the full model "
        "(22)."
    ),
)


def build_tripod_table(analysis: Analysis, section_titles: Mapping[str, Message]) -> ReportTable:
    """Build the table. `section_titles` has the title of each section in the report, by key."""
    protocol = analysis.plan.protocol
    section_titles = {**section_titles, SUMMARY_SECTION_KEY: _("Summary")}
    resampling_flags = (
        protocol.resolve_preprocessing(spec).resampling is not ResamplingMethod.NONE
        for spec in protocol.model_specs
    )
    is_applicable = {
        "13": any(resampling_flags),
        "14": bool(analysis.fairness_audit.groups_by_column),
        "23b": analysis.plan.validation.is_term_based,
    }
    rows = [
        (item, topic, _("{value}", value=titles))
        for item, topic, section_keys in _TRIPOD_ITEMS
        if is_applicable.get(item, True)
        and (
            titles := tuple(
                section_titles[key] for key in section_keys.split() if key in section_titles
            )
        )
    ]
    table_columns = [
        ReportColumn(_("Item")),
        ReportColumn(_("What is given"), CellFormat.PROSE),
        ReportColumn(_("Where")),
    ]
    return ReportTable(_("TRIPOD+AI items covered"), table_columns, rows, _TRIPOD_NOTES)
