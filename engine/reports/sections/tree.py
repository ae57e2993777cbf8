"""The surrogate tree and its fidelity to the model."""

from collections.abc import Iterator

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.results import Analysis
from engine.analysis.surrogate import DEFAULT_MIN_LEAF_SIZE, SurrogateNode
from engine.api.cell_format import format_cell
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportBlock,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.core.messages import _
from engine.reports.list_format import join_with_semicolons

_STUDENT_COUNT_COLUMN = ReportColumn(_("Students"), CellFormat.COUNT)
_MEAN_SCORE_COLUMN = ReportColumn(
    _("Mean score"), CellFormat.SCORE, _("The mean of the model's scores. Not an observed rate.")
)


def build_tree_section(analysis: Analysis, disclosure: DisclosureControl) -> Section:
    model = analysis.selected_model
    min_leaf_size = max(DEFAULT_MIN_LEAF_SIZE, disclosure.min_group_size)
    surrogate = analysis.model_comparison.get_surrogate(model, min_leaf_size)
    nodes = list(_iter_nodes_preorder(surrogate.root))
    root_label = _("All students")
    node_table = ReportTable(
        _("A simple picture of {model}", model=model.spec.title),
        [
            ReportColumn(_("Depth"), CellFormat.COUNT),
            ReportColumn(_("Condition")),
            _STUDENT_COUNT_COLUMN,
            _MEAN_SCORE_COLUMN,
        ],
        [
            (
                len(node.conditions),
                node.conditions[-1] if node.conditions else root_label,
                node.student_count,
                node.mean_score,
            )
            for node in nodes
        ],
        [
            _(
                "Read from left to right. A group is flagged when its mean score reaches the "
                "model's mean threshold, {threshold:.3f}.",
                threshold=surrogate.threshold,
            )
        ],
    )
    leaf_table = ReportTable(
        _("The groups in words"),
        [
            ReportColumn(_("Group"), CellFormat.PROSE),
            _STUDENT_COUNT_COLUMN,
            _MEAN_SCORE_COLUMN,
            ReportColumn(_("Flagged")),
        ],
        [
            (
                join_with_semicolons(node.conditions) if node.conditions else root_label,
                node.student_count,
                node.mean_score,
                _("Yes") if node.mean_score >= surrogate.threshold else _("No"),
            )
            for node in sorted(nodes, key=lambda node: -node.mean_score)
            if not node.children
        ],
    )
    fidelity_table = ReportTable(
        _("Fidelity: how well the tree imitates the model"),
        [
            ReportColumn(
                _("Mean error"), CellFormat.SCORE, _("The mean absolute gap between their scores.")
            ),
            ReportColumn(
                _("R²"), CellFormat.SCORE, _("The share of the scores' variation reproduced.")
            ),
            ReportColumn(
                _("Agreement"), CellFormat.PERCENT, _("How often both flag, or both do not.")
            ),
            ReportColumn(
                _("Balanced agreement"),
                CellFormat.PERCENT,
                _("The mean of the agreement on flagged and on unflagged students."),
            ),
        ],
        [
            (
                surrogate.mean_absolute_error,
                surrogate.r_squared,
                surrogate.agreement,
                surrogate.balanced_agreement,
            )
        ],
        [
            _(
                "Measured by five-fold validation. A value is undefined when the model treats "
                "every student alike."
            )
        ],
    )
    lead = _(
        "This small tree makes the same decision as {model} for {agreement} of students.",
        model=model.spec.title,
        agreement=format_cell(surrogate.agreement, CellFormat.PERCENT),
    )
    caveat = _(
        "The tree describes the model, not causes. It plays no part in ranking the models and is "
        "not for judging a student."
    )
    chart = Chart(ChartType.TREE, node_table, surrogate.threshold, _("flagged"))
    blocks: list[ReportBlock] = [chart, leaf_table, fidelity_table]
    return Section("tree", _("Surrogate tree"), lead, blocks, [caveat])


def _iter_nodes_preorder(node: SurrogateNode) -> Iterator[SurrogateNode]:
    yield node
    for child in sorted(node.children, key=lambda child: -child.mean_score):
        yield from _iter_nodes_preorder(child)
