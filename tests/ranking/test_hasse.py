"""One prediction as text and as a Hasse diagram."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure

import weka_ordinal as wo
from weka_ordinal.ranking.hasse import compute_diagram_size


@pytest.mark.parametrize(
    ("voters", "text"),
    [
        ([[2, 1, 3, 4]], "b > a > c > d"),
        ([[1, 2, 3, 4], [1, 3, 2, 4]], "a > {b, c} > d"),
        ([[1, 2, 3, 4], [3, 4, 1, 2]], "{a > b, c > d}"),
        ([[1, 2, 3, 4], [1, 3, 4, 2]], "a > {b > c, d}"),
        ([[1, 2, 3, 4], [2, 3, 4, 1]], "a > b > c (not placed: d)"),
        ([[1, 2, 3, 4], [4, 3, 2, 1]], "no order"),
    ],
)
def test_describe_order_formats_partial_orders(voters, text):
    assert wo.describe_order(wo.partial_order(voters, 1.0), "abcd") == text


@pytest.mark.parametrize("seed", range(5))
def test_diagram_edges_are_the_covering_pairs(seed):
    voters = (np.arange(8) + np.random.default_rng(seed).normal(0, 2, (3, 8))).argsort() + 1
    order = wo.partial_order(voters, 1.0)
    ax = wo.plot_order(order, range(8), Figure().add_subplot())
    labels_by_point = {text.get_position(): int(text.get_text()) for text in ax.texts}
    paths = [
        [labels_by_point.get((x, round(y))) for x, y in line.get_xydata()] for line in ax.lines
    ]
    assert len(labels_by_point) == 8
    assert all(node is None for path in paths for node in path[1:-1])
    assert all((np.diff(line.get_ydata()) < 0).all() for line in ax.lines)
    assert {(path[0], path[-1]) for path in paths} == {
        (i, j) for i, j in np.argwhere(order) if not (order[i] & order[:, j]).any()
    }


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (np.zeros((2, 3, 3), dtype=bool), "one row"),
        (np.eye(3, k=1, dtype=bool), "not transitive"),
        ([1, 2], "2 labels, but labels has 3 names"),
    ],
)
def test_invalid_order_raises(order, message):
    with pytest.raises(wo.InputError, match=message):
        wo.describe_order(order, "abc")


@pytest.mark.parametrize("seed", range(3))
def test_boxes_of_20_labels_do_not_overlap(seed):
    scores = np.random.default_rng(seed).normal(size=20)
    order, names = scores[:, None] > scores + 0.8, [f"brand {j}" for j in range(20)]
    figure = Figure(compute_diagram_size(order, names), layout="constrained")
    ax = wo.plot_order(order, names, figure.add_subplot())
    figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
