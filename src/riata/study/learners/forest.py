"""The random forest of every command, with its leaves and its columns to a split tuned on rows that no tree saw."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from riata.language import Message
from riata.linear.families.registry import family_named
from riata.report.results import Method
from riata.study.learners.base import Fitted, Learner
from riata.study.rows.base import Pilot, Training
from riata.study.storage.predictors import forest_predictor
from riata.targets import Target

# Keeps the forests of a long table within memory.
MOST_LEAVES = 10_000
# Beyond this, trees on half the rows, with leaves half as large, predict as well and take a quarter less time.
HALVING_ROWS = 50_000
STREAMED_LEAF = 5
LEAF_SIZES = (1, 5, 20, 80)
FLATTEST = 0.02  # a calibration that keeps the order of the predictions
SURE_EVIDENCE = 8  # the subjects times the share of the loss that is saved; by chance it is about 1
PILOT_ROWS = 3_000
PILOT_TREES = 25  # in each of a trial's two halves
_CORRECTED = Message(
    "Where that gained out of bag, half of the trees were grown on the out-of-bag residuals of the others, to correct "
    "their bias."
)


def tree_count(rows: int) -> int:
    return 300 if rows <= 5000 else 100


class Settings(NamedTuple):
    min_samples_leaf: int
    max_features: int
    calibration: float = 1.0  # how far predictions are moved from the baseline's, as a multiple
    correction: float = 0.0  # the multiple of a second forest, on the first one's residuals, that is added


@dataclass(frozen=True)
class RandomForest(Learner):
    name = "forest"

    settings: Settings | None = None

    def fit(self, training: Training) -> Fitted:
        # A selection that keeps every column asks for the same forest again.
        return training.once(self, lambda: self._fit(training))

    def _fit(self, training: Training) -> Fitted:
        X, y, weights = training.matrix("codes")
        target, encoder, trees = training.target, training.encoder("codes"), tree_count(training.study_size)
        settings = self.settings or tune(training)[0]
        halved = y is not None and training.study_size > HALVING_ROWS
        drawn = {"max_samples": 0.5} if halved else {}
        smallest = STREAMED_LEAF if y is None else 1 + len(y) // (1 + halved) // MOST_LEAVES
        leaf = max(settings.min_samples_leaf, smallest)
        corrects = settings.correction > 0 and y is not None

        def grow(y: Any, seed: int) -> Any:
            options = {"max_features": settings.max_features, "categorical_features": encoder.categorical_} | drawn
            forest = target.forest(trees // (1 + corrects), min_samples_leaf=leaf, random_state=seed, **options)
            return forest.fit(X, y, sample_weight=weights)

        forest, step = grow(y, training.seed), 0.0
        predictor = forest_predictor(target, forest, (X, y, weights))
        if corrects:
            y, own, _ = training.outcomes()
            residuals = np.nan_to_num(y - target.out_of_bag(forest, X, y, own)[:, 0])
            second = grow(residuals, (training.seed + 1) % 2**31)
            if step := _step(residuals, target.out_of_bag(second, X, residuals, own)[:, 0], own):
                correction = replace(forest_predictor(target, second), slope=step, center=0.0)
                predictor = replace(predictor, correction=correction, bounds=(float(y.min()), float(y.max())))
        if settings.calibration != 1:
            predictor = replace(
                predictor, slope=settings.calibration, center=target.null_prediction(*training.outcomes()[:2])
            )
        importances, columns = forest.feature_importances_, len(training.names)
        stated = {
            "trees": trees // (1 + (corrects and not step)),
            **settings._replace(min_samples_leaf=leaf, correction=step)._asdict(),
            **drawn,
        }
        if not step:
            del stated["correction"]
        if target.boldest_calibration is None:
            del stated["calibration"]
        return Fitted(
            encoder, predictor, np.ones(columns, bool), importances, np.full(columns, np.nan), importances, stated
        )

    def describe(self, target: Target, rows: int) -> Method:
        return Method(
            Message("Random forest"),
            Message("The average of many decision trees. It can find curves and interactions."),
            statements=(
                Message("Each random forest (Breiman, 2001) had {trees:,} trees.", trees=tree_count(rows)),
                target.forest_statement,
                *[_CORRECTED] * _is_correctable(target),
            ),
            papers=("Breiman L (2001). Random forests. Machine Learning 45, 5–32.", *target.forest_papers),
        )

    def tuned_as(self, fitted: Fitted) -> Self:
        leaf, columns, calibration = (fitted.settings.get(name, 1) for name in Settings._fields[:3])
        return replace(self, settings=Settings(int(leaf), int(columns), calibration))


def tune(training: Training) -> tuple[Settings, float]:
    """Also the evidence that a forest predicts at all, which is about 1 by chance."""
    categorical = training.encoder("codes").categorical_
    return _Tuner(training.target, training.pilot(PILOT_ROWS), categorical, training.seed).tune()


def _is_correctable(target: Target) -> bool:
    return family_named(target.family).quadratic


def _step(residuals: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """The least-squares multiple of their held-out predictions, from 0 to 1. By chance it is below 0."""
    predicted = np.nan_to_num(predicted)
    return round(float(np.clip((weights * residuals) @ predicted / (weights @ predicted**2 or 1), 0, 1)), 2)


class _Trial(NamedTuple):
    error: float
    settings: Settings
    rows: np.ndarray  # those that were predicted
    means: np.ndarray


@dataclass(frozen=True)
class _Tuner:
    target: Target
    pilot: Pilot
    categorical: np.ndarray
    seed: int

    def tune(self) -> tuple[Settings, float]:
        """Leaves grow for as long as that helps. Then more columns to a split are tried, or else fewer."""
        rows, columns = self.pilot.X.shape
        usual = self.target.columns_per_split(columns)
        best = self._trial(Settings(LEAF_SIZES[0], usual))
        for leaf in LEAF_SIZES[1:]:
            if 4 * leaf > rows or (trial := self._trial(Settings(leaf, usual))).error >= best.error:
                break
            best = trial
        # Trees that try nearly all columns are too alike, which a pilot's noise often hides.
        more = min(columns, 3 * usual, max(usual + 1, (columns + 1) // 2))
        for count in dict.fromkeys([more, max(1, usual // 3)]):
            if count != usual and (trial := self._trial(best.settings._replace(max_features=count))).error < best.error:
                best = trial
                break
        calibration, evidence = self._calibration(best)
        correction = self._correction(best) if calibration == 1 else 0
        return best.settings._replace(calibration=calibration, correction=correction), evidence

    def _correction(self, trial: _Trial) -> float:
        """Residuals out of bag are honest only for independent rows."""
        if self.pilot.folds is not None or not _is_correctable(self.target):
            return 0.0
        X, y, weights = (part[trial.rows] for part in self.pilot[:3])
        residuals = y - trial.means[:, 0]
        second = replace(self, pilot=self.pilot._replace(X=X, y=residuals, weights=weights))
        return _step(residuals, second._held_out(trial.settings, self.seed + 3)[:, 0], weights)

    def _trial(self, settings: Settings) -> _Trial:
        """Error falls with one over the trees, so two small forests and their mean give that of a large one."""
        halves = np.array([self._held_out(settings, self.seed + half) for half in (1, 2)])
        rows = np.flatnonzero(~np.isnan(halves).any(axis=(0, 2)))
        y, weights, mean = self.pilot.y[rows], self.pilot.weights[rows], halves[:, rows].mean(axis=0)
        whole, *each = (self.target.forest_error(y, means, weights) for means in (mean, *halves[:, rows]))
        return _Trial(2 * whole - float(np.mean(each)), settings, rows, mean)

    def _held_out(self, settings: Settings, seed: int) -> np.ndarray:
        """The leaves' means for each row, from trees that saw nothing of it; NaN where there are none."""
        X, y, weights, folds, _ = self.pilot

        def fit(rows: Any, trees: int) -> Any:
            options = {"min_samples_leaf": settings.min_samples_leaf, "max_features": settings.max_features}
            forest = self.target.forest(
                trees, **options, categorical_features=self.categorical, random_state=seed % 2**31
            )
            return forest.fit(X[rows], y[rows], sample_weight=weights[rows])

        if folds is None:
            return self.target.out_of_bag(fit(slice(None), PILOT_TREES), X, y, weights)
        parts = [
            (test, forest_predictor(self.target, fit(train, PILOT_TREES // 3)).means(X[test])) for train, test in folds
        ]
        means = np.full((len(y), parts[0][1].shape[1]), np.nan)
        for test, own in parts:
            means[test] = own
        return means

    def _calibration(self, trial: _Trial) -> tuple[float, float]:
        """The slope of least held-out loss, if it gains more than one fitted number would by chance; and the evidence.

        Settings were chosen on the same rows, so a lead over the baseline that few subjects bear out is discounted.
        """
        target, y, weights = self.target, self.pilot.y[trial.rows], self.pilot.weights[trial.rows]
        if target.boldest_calibration is None:
            return 1.0, np.nan
        predicted = target.from_forest(trial.means, 2 * PILOT_TREES // 3, 1.0)
        center = target.null_prediction(self.pilot.y, self.pilot.weights)

        def loss(slope: float) -> float:
            return target.metrics.mean_loss(y, target.calibrated(predicted, center, slope), weights)

        best = scipy.optimize.minimize_scalar(
            loss, bounds=(FLATTEST, target.boldest_calibration), options={"xatol": 0.01}
        )
        evidence = self.pilot.subjects * (1 - best.fun / (loss(0) or 1))
        discount = 1 - 1 / max(float(evidence), 1)
        if evidence < SURE_EVIDENCE:
            return round(max(FLATTEST, min(float(best.x), 1) * discount), 2), evidence
        return round(float(best.x) * discount, 2) if best.fun < loss(1) * (1 - 1 / len(y)) else 1.0, evidence
