"""Least squares beside ridge: their coefficients, how steady those are, and how well each predicts."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from riata.diagnostics.findings import SWING, Comparison, Findings
from riata.diagnostics.fits.components import STEPS_TO_DOUBLE, Components
from riata.diagnostics.inputs import Encoded
from riata.diagnostics.missing import filled
from riata.evaluation.splits import Fold
from riata.runtime.threads import parallel_map
from riata.targets import Target
from riata.terms.scales import Scales
from riata.terms.terms import Terms

MOST_RESAMPLES, FEWEST_RESAMPLES = 500, 50
RESAMPLING_WORK = 3e10  # operations, within those limits
MOST_TRACED = 10


def compare_fits(
    data: Encoded, target: Target, y: np.ndarray, diagnosis: Findings, folds: list[Fold], seed: int
) -> Comparison:
    Y = target.responses(y)
    components = Components.of(filled(data.matrix), data.precision)
    has_least_squares = not diagnosis.vif.isna().all() and diagnosis.rows == len(y)
    alpha = components.best_alpha(Y)
    alphas, loadings = {"ridge": alpha}, {"ridge": components.loadings}
    if has_least_squares:
        alphas["least_squares"], loadings["least_squares"] = 0.0, _without_surplus(components, data.terms, diagnosis)

    shown = np.abs(components.loadings @ components.weights(Y, alpha)).argmax(axis=1)
    work = components.scores.size * components.scores.shape[1] + components.loadings.size * Y.shape[1]
    resamples = int(np.clip(round(RESAMPLING_WORK / max(work, 1) / 50) * 50, FEWEST_RESAMPLES, MOST_RESAMPLES))
    resampled = components.bootstrap(Y, list(alphas.values()), resamples, seed)
    table = pd.DataFrame(
        np.nan,
        index=data.terms.names,
        columns=[f"{model}{part}" for model in ("least_squares", "ridge") for part in ("", "_se", "_flips")],
    )
    evidence = _marginal_t(components, Y)
    for (model, penalty), weights in zip(alphas.items(), resampled, strict=True):
        coefficients = loadings[model] @ components.weights(Y, penalty)
        spread = np.sqrt(loadings[model] ** 2 @ components.kept(penalty) ** 2)
        errors = spread * components.noise(Y, penalty)
        # A coefficient that is zero but for rounding has no sign.
        signs = np.sign(coefficients) * (np.abs(coefficients) > 1e-10 * spread * Y.std(axis=0) * np.sqrt(len(Y)))
        flips = np.empty(len(shown))
        for output in range(target.outputs):
            own = shown == output
            flips[own] = (loadings[model][own] @ weights[:, :, output].T * signs[own, output, None] < 0).mean(axis=1)
        table[model], table[f"{model}_se"] = (values[np.arange(len(shown)), shown] for values in (coefficients, errors))
        table[f"{model}_flips"] = np.where(table[model].isna(), np.nan, flips)
        if not penalty:
            with np.errstate(divide="ignore", invalid="ignore"):
                evidence = np.fmax(evidence, np.abs(signs * coefficients / errors))

    table["scale"] = components.sd
    trace, table["swing"], table["settles"] = _trace(components, Y, shown, data.terms, alpha)
    if target.outputs > 1:
        table["class"] = target.labelled(shown)
    held_out, accuracy = _held_out(data, Y, folds, has_least_squares)
    return Comparison(
        coefficients=table[components.sd > 0],
        classes=list(target.classes),
        rows=len(y),
        has_least_squares=has_least_squares,
        alpha=alpha,
        trace=trace,
        settled_alpha=float(table["settles"].max()),
        resamples=resamples,
        folds=len(folds),
        held_out=held_out,
        accuracy=accuracy if target.is_discrete else {},
        unrelated=_unrelated(evidence, data.terms, components),
        scarce=list(table.index[Scales(data.terms, components.mean, components.sd, len(y)).scarce()]),
    )


def _without_surplus(components: Components, terms: Terms, diagnosis: Findings) -> np.ndarray:
    """Least squares' loadings: the surplus term of each exact dependency hands its coefficient to the others."""
    loadings, index = components.loadings.copy(), pd.Index(terms.names)
    for equation in diagnosis.equations:
        if equation.exact:
            involved, surplus = index.get_indexer([equation.subject, *equation.terms]), index.get_loc(equation.surplus)
            null = np.append(-1, equation.coefficients)
            loadings[involved] -= np.outer(null / null[involved == surplus], loadings[surplus])
            loadings[surplus] = np.nan
    return loadings


def _trace(
    components: Components, Y: np.ndarray, shown: np.ndarray, terms: Terms, chosen: float
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The ridge trace (Hoerl and Kennard, 1970) of the terms that swing most; each swing, and where it ends."""
    alphas, count = components.alphas(), len(Y)
    alphas = alphas[alphas >= min(components.eigenvalues.min() / 256, count / 256, chosen)]
    kept, path = components.kept(alphas), np.empty((len(shown), len(alphas)))
    for output, weights in enumerate(components.weights(Y).T):
        path[shown == output] = components.loadings[shown == output] @ (kept * weights[:, None])
    path *= components.sd[:, None]

    # Doubling alpha shrinks even an uncorrelated term, to `shrunk`. Only a move outside that range is a swing.
    before, after = path[:, :-STEPS_TO_DOUBLE], path[:, STEPS_TO_DOUBLE:]
    shrunk = before * (count + alphas[:-STEPS_TO_DOUBLE]) / (count + alphas[STEPS_TO_DOUBLE:])
    moves = np.abs(after - np.clip(after, np.minimum(before, shrunk), np.maximum(before, shrunk)))
    # At alpha = n the swings are over, and an uncorrelated term has half its coefficient.
    moves /= max(2 * np.abs(path[:, np.abs(alphas - count).argmin()]).max(), 1e-9 * Y.std(), np.finfo(float).tiny)
    swings = moves.max(axis=1)
    settles = np.where(swings > SWING, alphas[moves.shape[1] - (moves > SWING)[:, ::-1].argmax(axis=1)], np.nan)

    traced = np.lexsort((-np.abs(path[:, 0]), -swings * (swings > SWING), components.sd == 0))[:MOST_TRACED]
    traced = traced[components.sd[traced] > 0]
    near = alphas <= 8 * np.nanmax([count, chosen, *settles])
    names = [terms.names[term] for term in traced]
    return pd.DataFrame(path[traced][:, near].T, pd.Index(alphas[near], name="alpha"), names), swings, settles


def _marginal_t(components: Components, Y: np.ndarray) -> np.ndarray:
    """The t statistic of each term alone, for each target."""
    products = components.loadings @ (components.eigenvalues[:, None] * components.weights(Y))
    squares = (products * components.sd[:, None] / len(Y) / np.where(Y.std(axis=0) > 0, Y.std(axis=0), np.inf)) ** 2
    return np.sqrt((len(Y) - 2) * squares / np.maximum(1 - squares, 1e-16))


def _unrelated(t: np.ndarray, terms: Terms, components: Components) -> list[str]:
    """The columns that no t test at 5% links to the target, with Bonferroni's correction within a column."""
    tests = terms.counts[terms.sources] * t.shape[1]
    linked = t.max(axis=1) > stdtrit(len(components.scores) - 2, 1 - 0.025 / tests)
    unrelated = np.setdiff1d(terms.sources[components.sd > 0], terms.sources[linked])
    return [terms.columns[column] for column in unrelated]


def _held_out(
    data: Encoded, Y: np.ndarray, folds: list[Fold], has_least_squares: bool
) -> tuple[dict[str, float], dict[str, float]]:
    """RMSE and accuracy over all test rows. Filling, scaling and ridge's alpha are learned from the training rows."""

    def predict(fold: Fold) -> np.ndarray:
        train, test = fold
        X = filled(data.matrix, train)
        components = Components.of(X[train], data.precision)
        fits = [components.predict(X[test], Y[train], alpha) for alpha in (0.0, components.best_alpha(Y[train]))]
        return np.array([*fits, np.broadcast_to(Y[train].mean(axis=0), fits[0].shape)])

    predicted = np.concatenate(parallel_map(predict, folds), axis=1)
    observed = Y[np.concatenate([test for _, test in folds])]
    errors = np.sqrt(((predicted - observed) ** 2).mean(axis=(1, 2)))
    accuracy = (_decide(predicted) == _decide(observed)).mean(axis=1)
    if not has_least_squares:
        errors[0] = accuracy[0] = np.nan
    models = ("least_squares", "ridge", "baseline")
    return dict(zip(models, errors.tolist(), strict=True)), dict(zip(models, accuracy.tolist(), strict=True))


def _decide(indicators: np.ndarray) -> np.ndarray:
    return indicators.argmax(axis=-1) if indicators.shape[-1] > 1 else indicators[..., 0] > 0.5
