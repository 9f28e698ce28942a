import numpy as np
import pandas as pd
import pytest

import riata
from riata.explanations.attribution import Attribution, Scale
from riata.plots.saving import to_svg

CELLS = pd.DataFrame(
    {
        "$x^": [1.0, np.nan, 3.0, 1e9],
        "site": ["north", None, "south", "west"],
        "day": pd.to_datetime(["2020-01-01", None, "2021-06-01", "2023-01-01"]),
        "empty": np.nan,
        "same": True,
    }
)


def made(classes=(), cells=CELLS):
    values = np.random.default_rng(0).normal(size=(*cells.shape, len(classes) or 1)) * [[5], [4], [3], [2], [0]]
    scale = Scale.CLASS_SCORE if classes else Scale.PREDICTION
    return riata.Explanation.of(Attribution(values, np.zeros(values.shape[2]), scale), cells, classes)


def test_the_steps_of_a_row_end_at_its_prediction():
    explanation = made()
    ax = explanation.plot(row=1, top=2).axes[0]
    assert ax.lines[1].get_xdata()[0] == pytest.approx(explanation.values[1].sum())
    assert "3 other columns" in [text.get_text() for text in ax.texts]


def test_a_beeswarm_has_a_dot_at_every_value():
    explanation = made(("no", "yes"))
    dots = np.concatenate([patch.get_path().vertices[::2, 0] for patch in explanation.plot().axes[0].patches])
    assert np.array_equal(np.sort(dots), np.sort(explanation.values[:, :, 1], axis=None))


def test_every_kind_of_column_has_a_dependence_plot():
    pages = [to_svg(made(("a", "b", "c")).plot(column=name)) for name in CELLS]
    for page, texts in zip(pages, (["$x^", "(missing)"], ["south"], ["2021-"], ["(missing)"], ["True"]), strict=True):
        assert all(text in page for text in texts)


def test_many_classes_share_bars_and_a_beeswarm_needs_one():
    explanation = made(tuple("abcdefghij"))
    assert "Others" in to_svg(explanation.plot())
    assert "“c”" in explanation.plot(output="c").axes[0].get_xlabel()
    for options, text in [({"kind": "beeswarm"}, "Choose one"), ({"output": "z"}, "no output"), ({"column": "z"}, "z")]:
        with pytest.raises(riata.InputError, match=text):
            explanation.plot(**options)


def test_rescaled_values_add_up_to_the_function_even_where_an_output_does_not_move():
    random = np.random.default_rng(0)
    outputs, base = random.dirichlet(np.ones(3), 20), np.array([0.2, 0.3, 0.5])
    outputs[:2] = base, [0.2, 0.5, 0.3]
    values = random.normal(size=(20, 4, 3)) / 10
    values[:, 0] += outputs - base - values.sum(axis=1)

    def sharpened(shares):
        return shares**2 / (shares**2).sum(axis=1, keepdims=True)

    found = Attribution(values, base, Scale.PROBABILITY).through(sharpened, outputs)
    assert np.allclose(found.values.sum(axis=1) + found.base, sharpened(outputs), rtol=0, atol=1e-12)
    straight = Attribution(values, base, Scale.PROBABILITY).through(lambda own: 3 * own + 1, outputs)
    assert np.allclose(straight.values, 3 * values)
    tiny = Attribution(values / 1e12, base / 1e12, Scale.PREDICTION).through(
        lambda own: own.clip(0, 1e-11), outputs / 1e12
    )
    assert np.allclose(tiny.values * 1e12, values)
