"""Effects and the refitted model in words, for the verdict, the page and the methods."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from riata.evaluation.formatting import fixed, number, percent
from riata.evaluation.intervals import Estimate
from riata.inference.results import Effect, Effects
from riata.inference.variance import Variance
from riata.language import tr
from riata.report.names import listing, term_name
from riata.report.results import USEFUL_GAIN, Results
from riata.report.units import Units, trimmed

PRESELECTED = "preselected"  # the kind of the finding that a table's columns were chosen outside the study
REFIT = "lasso_refit"
LEVEL = 0.05
LEAST_GAIN = 0.85  # of the best model's, since a wide interval alone does not show that two models are alike
_LARGEST_RATIO = 1000
_PAPERS = {
    "discovery": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful "
    "approach to multiple testing. Journal of the Royal Statistical Society B 57, 289–300.",
    "coverage": "Benjamini Y, Yekutieli D (2005). False discovery rate-adjusted multiple confidence intervals for "
    "selected parameters. Journal of the American Statistical Association 100, 71–81.",
    "double": "Belloni A, Chernozhukov V, Hansen C (2014). Inference on treatment effects after selection among "
    "high-dimensional controls. Review of Economic Studies 81, 608–650.",
    "forward": "Kozbur D (2020). Analysis of testing-based forward model selection. Econometrica 88, 2147–2173.",
    "firth": "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27–38.",
    "rubin": "Rubin DB (1987). Multiple Imputation for Nonresponse in Surveys. Wiley, New York.",
}


def is_preselected(results: Results) -> bool:
    return any(finding.kind == PRESELECTED for finding in results.data.findings)


def inside_folds(results: Results) -> str:
    """What was learned from the training rows alone."""
    if is_preselected(results):
        return tr(
            "The candidate columns had been selected beforehand on all rows, outside the folds, so the cross-validated "
            "scores are optimistic."
        )
    return tr("Encoding, imputation, scaling, column selection and tuning were all learned inside each training fold.")


def small_model(results: Results) -> Iterator[str]:
    """A sentence if the refitted model cannot be told from the best, and leaves columns out."""
    model, total = results.models.get(REFIT), len(results.data.columns)
    if not (model and results.beats_baseline and 0 < len(model.selected) < total):
        return
    values = {"names": listing(model.selected), "count": len(model.selected), "total": total}
    if results.best == REFIT:
        yield tr("The best model is a plain regression on {count:,} of the {total:,} columns ({names}).", **values)
        return
    own, best = model.versus_baseline, results.models[results.best].versus_baseline
    if not (REFIT in results.as_good and own and best):
        return
    guess = results.baseline.validated.metrics[results.metric].estimate
    if (share := own.estimate / best.estimate) >= LEAST_GAIN and own.estimate - best.estimate <= USEFUL_GAIN * guess:
        yield tr(
            "A plain regression on {count:,} of the {total:,} columns ({names}) is as good as the best model, within "
            "chance: it has {share} of that model's gain over guessing.",
            share=percent(share),
            **values,
        )


def measure_name(found: Effects, results: Results) -> str:
    return {
        "difference": tr("Difference in “{target}”", target=results.data.target),
        "odds_ratio": tr("Odds ratio"),
        "rate_ratio": tr("Rate ratio"),
        "hazard_ratio": tr("Hazard ratio"),
    }[found.measure]


def reading(found: Effects, results: Results) -> str:
    """How to read the measure."""
    values = {"target": results.data.target, "base": found.base_class, "label": found.other_class}
    if found.base_class is not None:
        if found.other_class is None:
            return tr("An odds ratio above 1 favours the class that is named over “{base}”.", **values)
        return tr("An odds ratio above 1 favours “{label}” over “{base}”.", **values)
    return {
        "difference": tr("A difference above 0 goes with higher “{target}”.", **values),
        "rate_ratio": tr("A rate ratio of 1.2 means 20% more “{target}”.", **values),
        "hazard_ratio": tr("A hazard ratio above 1 goes with earlier events."),
    }[found.measure]


def comparison(effect: Effect, units: Units) -> str:
    """Such as "male vs female" or "per 10"."""
    if effect.level is not None:
        return tr("{level} vs {reference}", level=term_name(effect.level), reference=term_name(effect.reference or ""))
    if (pair := units.pairs.get(effect.column)) and np.isclose(pair[1] - pair[0], effect.unit, atol=0):
        low, high = (units.text(effect.column, value) for value in pair)
        return tr("{level} vs {reference}", level=high, reference=low)
    if units.is_date(effect.column):
        return tr("per day") if effect.unit == 1 else tr("per {step} days", step=trimmed(effect.unit))
    return tr("per {step}", step=units.text(effect.column, effect.unit))


def effect_title(effect: Effect, units: Units) -> str:
    title, compared = units.title(effect.column), comparison(effect, units)
    if compared != tr("per {step}", step="1"):
        title = tr("{column}, {comparison}", column=title, comparison=compared)
    return title if effect.outcome is None else tr("{label}: {term}", label=effect.outcome, term=title)


def rounded(estimate: Estimate, ratio: bool) -> tuple[str, str]:
    """The estimate and its interval, to the digits that the interval's width needs."""
    width = estimate.high - estimate.low
    decimals = int(np.clip(1 - np.floor(np.log10(width)), 2 * ratio, 12)) if 0 < width < np.inf else 2

    def shown(value: float) -> str:
        if ratio and value > _LARGEST_RATIO:
            return ">" + fixed(_LARGEST_RATIO, 0)
        if ratio and value < 1 / _LARGEST_RATIO:
            return "<" + fixed(1 / _LARGEST_RATIO, 3)
        if ratio and not 0.1 <= value < 10:
            return number(value, max(decimals, 2) + (value >= 10))
        return fixed(value, decimals) if ratio or 1e-6 < width < 1e10 else number(value)

    middle, low, high = map(shown, astuple(estimate))
    return middle, tr("{low} to {high}", low=low, high=high)


def summary(found: Effects, units: Units) -> str:
    """Which columns have an effect beyond chance."""
    clear = sorted((own for own in found.effects if own.p_adjusted < LEVEL), key=lambda own: own.p_value)
    plotted = sorted((own for own in found.leading if own.p_adjusted < LEVEL), key=lambda own: own.p_value)
    if not (names := list(dict.fromkeys(units.title(effect.column) for effect in [*plotted, *clear]))):
        if found.separation:
            return tr(
                "The columns separate the outcome perfectly in some or all rows, so the data cannot pin down the size "
                "of single effects. Their tests are then very cautious, and none is clear."
            )
        return tr(
            "With the other columns held fixed, no single column's effect is clear, once the number tried is allowed "
            "for. Columns that overlap can predict well together all the same."
        )
    return tr(
        "With the other columns held fixed, the effect is clear for {names}, at a false discovery rate of 5%.",
        names=listing(names, 6),
    )


def unclear_keys(found: Effects, results: Results) -> Iterator[str]:
    """Why a column that the verdict names may be missing from the clear effects."""
    clear = {effect.column for effect in found.effects if effect.p_adjusted < LEVEL}
    if clear and (names := [results.data.units.title(name) for name in results.key_columns if name not in clear]):
        yield tr(
            "It is not clear for {names}: a column can help to predict, yet overlap with others or act along a curve.",
            names=listing(names),
        )


def interval_note(found: Effects, level: float) -> str:
    if level <= 1 - LEVEL:
        return tr("The intervals are 95% intervals.")
    digits = max(1, int(-np.log10(100 * (1 - level))) + 2)
    return tr(
        "These were picked from {tried:,} effects, so the intervals are widened to {level}%: on average 95% of those "
        "picked then hold the truth.",
        tried=found.tried,
        level=trimmed(100 * level, digits + 2),
    )


def effect_methods(results: Results) -> Iterator[str]:
    """For the methods paragraph."""
    if not results.effects:
        return
    yield from estimation(results.effects.fitted, results)
    if results.effects.tested:
        yield tr("The leading columns' effects were also estimated from the test table, adjusted for one another.")
    if results.refit and results.refit.fitted:
        yield tr("Proportional hazards were tested as by Grambsch and Therneau (1994), in a Cox model with no penalty.")


def estimation(found: Effects, results: Results) -> Iterator[str]:
    if found.ordinary:
        yield tr("Effects were estimated by one regression on all columns, with no penalty.")
    else:
        yield tr(
            "The data were too few for one regression on all columns, so effects were estimated by double selection "
            "(Belloni et al., 2014): each selected column was adjusted for those that predicted the outcome or that "
            "column, found by forward selection (Kozbur, 2020). This assumes that such columns are few."
        )
    if found.firth:
        yield tr("The estimates had Firth's (1993) correction, with Wald intervals.")
    if found.rescaling:
        yield tr("The intervals were widened for the dependence of a ratio on the columns that it is adjusted for.")
    yield from _variance(found, results)
    if found.imputations:
        yield tr(
            "For the effects, missing cells were imputed {count} times by chained equations that included the outcome, "
            "and the results were pooled by Rubin's (1987) rules. This assumes that cells are missing at random.",
            count=found.imputations,
        )
    yield tr(
        "Adjusted p-values held the false discovery rate over all {tried:,} effects (Benjamini and Hochberg, 1995).",
        tried=found.tried,
    )
    if found.leading_level > 1 - LEVEL:
        yield tr(
            "Where only selected effects are shown, their intervals were adjusted for the selection (Benjamini and "
            "Yekutieli, 2005)."
        )


def _variance(found: Effects, results: Results) -> Iterator[str]:
    design = results.design
    if found.clusters and design.group:
        yield tr(
            "Standard errors were robust to clustering by {column} ({count:,} clusters).",
            column=design.group,
            count=found.clusters,
        )
    elif found.clusters:
        yield tr(
            "Standard errors were robust to dependence within {count:,} consecutive stretches of {column}.",
            column=design.time,
            count=found.clusters,
        )
    elif found.weighted:
        yield tr("Standard errors were robust (sandwich) ones, to allow for the weights.")
    elif found.variance == Variance.ROBUST:
        yield tr("Standard errors were robust (sandwich) ones, as the overdispersion rose with the mean.")
    elif found.variance == Variance.DISPERSED:
        yield tr(
            "Standard errors were quasi-Poisson ones, with a dispersion of {dispersion} (never taken below 1).",
            dispersion=number(found.dispersion),
        )


def effect_papers(results: Results) -> list[str]:
    if not results.effects:
        return []
    found = results.effects.fitted
    used = {
        "discovery": True,
        "coverage": found.leading_level > 1 - LEVEL,
        "double": not found.ordinary,
        "forward": not found.ordinary,
        "firth": found.firth or any(finding.kind == "separation" for finding in results.data.findings),
        "rubin": found.imputations,
    }
    return [paper for key, paper in _PAPERS.items() if used[key]]
