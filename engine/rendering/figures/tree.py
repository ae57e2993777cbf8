"""Draws a decision tree from left to right, so that long conditions stay horizontal."""

from typing import Any, cast

from matplotlib.patches import FancyBboxPatch

from engine.core.messages import _
from engine.rendering.figures.style import DrawingContext, wrap_distinct_labels, wrap_text

_ROOT_WIDTH_INCHES, _LEVEL_GAP_INCHES, _LINE_HEIGHT_INCHES, _PADDING_INCHES = 1.0, 0.24, 0.155, 0.07
_FONT_SIZE, _CHARACTERS_PER_INCH, _PREFERRED_LINE_COUNT = 8.5, 14, 6


def draw_tree(context: DrawingContext) -> None:
    """Draw a tree whose rows are (depth, condition, student count, score), in preorder.

    Data coordinates are inches from the top left corner. A leaf is flagged if its score is at
    least `chart.reference_value`.
    """
    figure, chart, palette = context.figure, context.chart, context.palette
    rows = cast(Any, chart.table.rows)
    depths = [row[0] for row in rows]
    child_indices = _compute_child_indices(depths)
    level_width = (figure.get_figwidth() - _ROOT_WIDTH_INCHES - 0.06) / max(2, *depths)
    node_width = level_width - _LEVEL_GAP_INCHES
    root_label, *child_labels = (context.render_label(row[1]) for row in rows)
    conditions = [
        wrap_text(root_label, _estimate_line_length(_ROOT_WIDTH_INCHES), _PREFERRED_LINE_COUNT),
        *wrap_distinct_labels(
            child_labels, _estimate_line_length(node_width), _PREFERRED_LINE_COUNT
        ),
    ]
    # A node has one line of detail below its condition.
    heights = [
        (condition.count("\n") + 2) * _LINE_HEIGHT_INCHES + 2 * _PADDING_INCHES
        for condition in conditions
    ]
    leaf_pitch = max(heights) + 0.12
    centres = _compute_vertical_centres(child_indices, leaf_pitch)
    tree_height = sum(not children for children in child_indices) * leaf_pitch

    figure.set_layout_engine("none")
    figure.set_figheight(tree_height + 0.2)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.03, figure.get_figwidth() - 0.03))
    axes.set_ylim(tree_height + 0.1, -0.1)
    axes.set_axis_off()
    for node_index, (depth, _condition, student_count, score) in enumerate(rows):
        left, width = 0.0, _ROOT_WIDTH_INCHES
        if depth:
            left = _ROOT_WIDTH_INCHES + _LEVEL_GAP_INCHES + (depth - 1) * level_width
            width = node_width
        right, centre, height = left + width, centres[node_index], heights[node_index]
        top = centre - height / 2
        context.add_tooltip((left + right) / 2, centre, rows[node_index], name_column_index=1)
        elbow_x = right + _LEVEL_GAP_INCHES / 2
        for child_index in child_indices[node_index]:
            edge_x = (right, elbow_x, elbow_x, right + _LEVEL_GAP_INCHES)
            edge_y = (centre, centre, centres[child_index], centres[child_index])
            axes.plot(edge_x, edge_y, c=palette.muted, linewidth=1)

        is_leaf = not child_indices[node_index]
        is_flagged = is_leaf and score >= chart.reference_value
        if is_flagged:
            fill_colour, edge_colour = palette.warning_tint, palette.warning
        elif is_leaf:
            fill_colour, edge_colour = palette.accent_tint, palette.accent
        else:
            fill_colour, edge_colour = palette.background, palette.muted
        box_style = "round,pad=0,rounding_size=0.05"
        axes.add_patch(
            FancyBboxPatch((left, top), width, height, box_style, fc=fill_colour, ec=edge_colour)
        )

        statistics = _(
            "{students} students, score {score:.2f}", students=student_count, score=score
        )
        detail = context.render_label(statistics if depth else student_count)
        text_x = left + _PADDING_INCHES
        detail_y = top + height - _PADDING_INCHES / 1.5
        axes.text(text_x, top + _PADDING_INCHES, conditions[node_index], va="top", size=_FONT_SIZE)
        axes.text(text_x, detail_y, detail, va="bottom", size=_FONT_SIZE - 1, c=palette.muted)
        if is_flagged and chart.reference_label:
            axes.text(
                right - 0.06,
                top,
                context.render_label(chart.reference_label),
                ha="right",
                va="center",
                size=6.5,
                c=palette.background,
                bbox={"boxstyle": "round,pad=0.18", "fc": palette.warning, "ec": palette.warning},
            )


def _compute_vertical_centres(
    child_indices: list[list[int]], leaf_pitch: float
) -> dict[int, float]:
    """Return each node's y: leaves are `leaf_pitch` apart, a parent is at its children's mean."""
    leaf_indices = [index for index, children in enumerate(child_indices) if not children]
    centres = {index: (rank + 0.5) * leaf_pitch for rank, index in enumerate(leaf_indices)}
    for node_index in reversed(range(len(child_indices))):
        if children := child_indices[node_index]:
            centres[node_index] = sum(centres[child] for child in children) / len(children)
    return centres


def _estimate_line_length(width_inches: float) -> int:
    return int((width_inches - _PADDING_INCHES) * _CHARACTERS_PER_INCH)


def _compute_child_indices(depths: list[int]) -> list[list[int]]:
    """Return the indices of each node's children, given the node depths in preorder."""
    child_indices: list[list[int]] = [[] for _depth in depths]
    last_index_by_depth: dict[int, int] = {}
    for node_index, depth in enumerate(depths):
        last_index_by_depth[depth] = node_index
        if depth:
            child_indices[last_index_by_depth[depth - 1]].append(node_index)
    return child_indices
