import io
from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text

from riata.plots.classification import plot_calibration, plot_confusion, plot_decision, plot_roc
from riata.plots.descriptives import plot_histogram, plot_violins
from riata.plots.forests import plot_dependence
from riata.plots.nomogram import plot_nomogram
from riata.plots.rankings import plot_bars, plot_intervals
from riata.plots.regression import plot_predicted, plot_quantiles, plot_residuals
from riata.plots.saving import DPI

LONG = [f"A long name of a measurement taken at visit {index} in the morning before breakfast" for index in range(80)]
X = np.linspace(0, 1, 30)
NOISE = np.random.default_rng(0).normal(size=(200, 30))
FIGURES = {
    **{f"confusion of {n}": lambda n=n: plot_confusion(np.eye(n) * 123_456 + 1, LONG[:n]) for n in (2, 6, 7, 40, 80)},
    "roc": lambda: plot_roc(dict.fromkeys(LONG[:6], (X, X**0.5)), [(X, X)]),
    "calibration": lambda: plot_calibration({"_a": (X, X, X - 0.1, X + 0.1)}),
    "decision": lambda: plot_decision(X, 0.002 * (1 - X), 0.002 - X, LONG[0]),
    "violins": lambda: plot_violins(NOISE, LONG[:30], np.arange(200) % 2, LONG[:2]),
    "violins of six classes": lambda: plot_violins(NOISE[:, :3], LONG[:3], np.arange(200) % 7 - 1, LONG[:6]),
    "violins of odd columns": lambda: plot_violins(np.c_[X * 0, X * np.nan, X * 99], list("abc"), X, []),
    "bars": lambda: plot_bars(LONG[:20], {"signed": NOISE[0, :20] * 1e6, "zero": np.zeros(20)}),
    "intervals": lambda: plot_intervals(LONG[:2], {"a": [[1, 0, 2], [np.nan] * 3], "b": [[2e5, 1e5, 3e5]] * 2}),
    "histogram": lambda: plot_histogram(NOISE[0] * 1e6, LONG[0] * 2),
    **{
        f"{plot.__name__} at {offset} ± {scale}": lambda plot=plot, values=offset + scale * NOISE: plot(*values[:2])
        for plot in (plot_predicted, plot_residuals)
        for offset, scale in ((0, 1e-9), (5e5, 1e5), (1e9, 1), (0, 1e15))
    },
    "dependence": lambda: plot_dependence(LONG[0] * 2, X, NOISE[:3].T, np.array(LONG[:3]), False),
    "dependence on levels": lambda: plot_dependence(LONG[0], np.array(LONG[:4]), X[:4], None, True),
    "quantiles": lambda: plot_quantiles(NOISE[0]),
    "nomogram": lambda: plot_nomogram([(LONG[0], LONG[:30], X * 100)], 100, ("Risk", LONG[:30], X * 100)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FIGURES)
@pytest.mark.parametrize("dpi", [100, DPI])
def test_no_text_overlaps_or_is_cut_off(name, dpi, monkeypatch):
    figure, boxes, draw = FIGURES[name](), [], Text.draw
    figure.dpi = dpi

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            boxes.append((text.get_text(), text.get_window_extent(renderer).padded(-0.5)))
        draw(text, renderer)

    monkeypatch.setattr(Text, "draw", record)
    figure.savefig(io.BytesIO(), format="raw", dpi=dpi)
    assert boxes
    assert [text for text, box in boxes if not (figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1))] == []
    assert [(a, b) for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)] == []


def test_the_confusion_matrix_has_observed_classes_down():
    ax = plot_confusion(np.array([[90, 10], [3, 7]]), ["no", "yes"]).axes[0]
    cells = {text.get_text(): tuple(np.round(text.get_position())) for text in ax.texts}
    assert cells["10"] == cells["10.0%"] == (1, 0) and cells["3"] == cells["30.0%"] == (0, 1)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.yaxis_inverted()) == ("Predicted", "Observed", True)


def test_violins_mark_the_median_of_each_class():
    values = np.array([[-2.0], [-1.0], [0.5], [1.0], [2.0], [3.0], [np.nan]])
    ax = plot_violins(values, ["x"], np.array([0, 0, 0, 1, 1, 1, 1]), ["a", "b"]).axes[0]
    assert [lines.get_segments()[0][0, 0] for lines in ax.collections[1::2]] == [-1, 2]


def test_whole_numbers_get_a_bar_each():
    [bars] = plot_histogram(np.array([3.0, 4, 4, 6, 6, 6]), "grade").axes[0].collections
    assert [(path.vertices[0, 0] + 0.5, path.vertices[1, 1]) for path in bars.get_paths()] == [(3, 1), (4, 2), (6, 3)]


def test_the_nomograms_outcome_lines_up_with_its_total():
    figure = plot_nomogram([("x", ["a", "b"], np.array([0, 100]))], 300, ("Risk", ["even"], np.array([150])))
    places = {text.get_text(): text.get_position()[0] for text in figure.axes[0].texts}
    assert places["even"] == places["150"] == 50
    figure = plot_nomogram([], 900, ("Risk", ["low", "high"], np.array([110, 140])))
    places = {text.get_text(): text.get_position()[0] for text in figure.axes[0].texts}
    assert (places["low"], places["high"]) == (places["110"], places["140"])
    assert places["high"] - places["low"] > 50
