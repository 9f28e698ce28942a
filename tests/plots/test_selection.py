import numpy as np
import pandas as pd

from riata import FilterSelector
from riata.plots.saving import to_svg
from riata.plots.selection import plot_ranking


def test_a_selector_draws_its_scores_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=["a", r"$\bad$", "<b>x</b>"])
    fitted = FilterSelector("correlation").fit(frame, frame["<b>x</b>"])
    figure = fitted.plot()
    assert [bar.get_width() for bar in figure.axes[0].patches] == list(fitted.ranking()["score"])
    svg = to_svg(figure)
    assert r"$\bad$" in svg
    assert "&lt;b&gt;x&lt;/b&gt;" in svg


def test_scores_that_are_not_finite_stay_in_the_frame():
    figure = plot_ranking(list("abc"), np.array([2, np.inf, np.nan]), np.array([True, False, False]), "VIF", 10)
    assert [bar.get_width() for bar in figure.axes[0].patches] == [2, figure.axes[0].get_xlim()[1], 0]
