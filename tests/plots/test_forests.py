import io

import numpy as np
import pandas as pd

from riata import RandomForestClassifier


def test_figures_draw_the_results_and_keep_names_as_text():
    r = np.random.default_rng(0)
    X = pd.DataFrame({r"$\bad$": r.normal(size=90), "kind": r.choice(["_a", "<b>"], 90)})
    y = np.where(X.iloc[:, 0] > 0, r"$\yes$", "no")
    model = RandomForestClassifier(20, oob_score=True, random_state=0).fit(X, y)
    along, levels = model.partial_dependence(X, 0), model.partial_dependence(X, "kind")
    figures = [model.plot_oob_error(), along.plot(), levels.plot(), model.permutation_importance(X, y).plot()]
    assert np.array_equal(figures[0].axes[0].lines[0].get_ydata(), model.oob_errors_)
    assert np.array_equal(figures[1].axes[0].lines[0].get_ydata(), along.average[:, 1])
    assert np.array_equal(figures[2].axes[0].lines[0].get_xdata(), levels.average[:, 1])
    for figure in figures:
        figure.savefig(io.BytesIO(), format="svg")
