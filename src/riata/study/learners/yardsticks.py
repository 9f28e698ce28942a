"""Other libraries' models, which are scored on the same folds but never chosen or saved."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from riata.errors import InputError
from riata.language import Message
from riata.report.results import Method
from riata.study.learners.base import Fitted, Learner, NoEstimate
from riata.study.rows.base import Training
from riata.targets import Target

LEAVES = (2, 6, 24)  # from no interactions to many
MOST_TREES, PATIENCE = 1000, 15
TUNING_FOLDS = 3
MOST_LEVELS = 255  # scikit-learn's limit; a category with more is split on its codes


@dataclass(frozen=True)
class _Predicting:
    target: Target
    estimator: Any

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        with _one_thread():
            return self.target.from_estimator(self.estimator, matrix)


class Yardstick(Learner):
    """`name` and `encoding` are its own. What goes wrong in another library skips the model, and is stated."""

    encoding: str

    def fit(self, training: Training) -> Fitted:
        X, y, weights = training.matrix(self.encoding)
        try:
            with _one_thread():
                estimator, settings = self._fit(training, X, *training.target.for_estimator(y, weights))
        except (ValueError, TypeError, RuntimeError) as error:
            raise NoEstimate(Message("Its fit failed: {reason}", reason=str(error))) from error
        columns, predictor = len(training.names), _Predicting(training.target, estimator)
        unknown = np.full(columns, np.nan)
        encoder = training.encoder(self.encoding)
        return Fitted(encoder, predictor, np.ones(columns, bool), np.zeros(columns), unknown, unknown, settings)  # type: ignore[arg-type]

    @abstractmethod
    def _fit(self, training: Training, X: Any, y: Any, weights: np.ndarray | None) -> tuple[Any, dict[str, float]]:
        """The fitted estimator, and the settings that were tuned."""


class Boosting(Yardstick):
    name, encoding = "boosting", "codes"

    def _fit(self, training: Training, X: Any, y: Any, weights: np.ndarray | None) -> tuple[Any, dict[str, float]]:
        weights = np.ones(len(y)) if weights is None else weights
        levels = training.encoder(self.encoding).levels_
        most = min(MOST_LEVELS, len(y) // 20)  # scikit-learn never splits off a level of under ten rows
        usual = {
            "categorical_features": [index for index, own in levels.items() if len(own) <= most] or None,
            "min_samples_leaf": int(np.clip(len(y) // 20, 2, 20)),
            "max_features": 0.5,
            "random_state": training.seed,
        }

        def trial(leaves: int) -> tuple[float, int, int]:
            """The held-out loss at the best number of trees."""
            curves = []
            for train, test in training.folds[-TUNING_FOLDS:]:
                stopping = {"early_stopping": True, "n_iter_no_change": PATIENCE, "max_iter": MOST_TREES}
                model = training.target.boosting(max_leaf_nodes=leaves, **stopping, **usual)
                held_out = {"X_val": X[test], "y_val": y[test], "sample_weight_val": weights[test]}
                curves.append(-model.fit(X[train], y[train], weights[train], **held_out).validation_score_)
            longest = max(map(len, curves))
            losses = np.mean([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0)
            return float(losses.min()), leaves, max(1, int(losses.argmin()))

        _, leaves, trees = min(map(trial, LEAVES))
        model = training.target.boosting(max_leaf_nodes=leaves, max_iter=trees, early_stopping=False, **usual)
        return model.fit(X, y, weights), {"trees": trees, "max_leaf_nodes": leaves}

    def describe(self, target: Target, rows: int) -> Method:
        return Method(
            Message("Boosting"),
            Message("Many small trees, each fitted to the errors of those before. It is only a yardstick."),
            yardstick=True,
            statements=(
                Message(
                    "Gradient boosting (Friedman, 2001) was scikit-learn's, on histograms, with the size and the "
                    "number of its trees tuned inside each training fold."
                ),
            ),
            papers=(
                "Friedman JH (2001). Greedy function approximation: a gradient boosting machine. "
                "Annals of Statistics 29, 1189–1232.",
            ),
        )


@dataclass(frozen=True)
class Given(Yardstick):
    """A user's estimator, on dummies with no missing values."""

    name: str
    estimator: Any
    encoding = "dummies"

    def _fit(self, training: Training, X: Any, y: Any, weights: np.ndarray | None) -> tuple[Any, dict[str, float]]:
        model = clone(self.estimator)
        unseeded = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
        model.set_params(**dict.fromkeys(unseeded, training.seed))
        return model.fit(X, y, **({} if weights is None else {_weight_parameter(model): weights})), {}

    def describe(self, target: Target, rows: int) -> Method:
        meaning = Message("An estimator that was given to compare with. It is only a yardstick.")
        return Method(Message("{name}", name=self.name), meaning, yardstick=True)


def yardsticks(target: Target, compare: Any, taken: Collection[str]) -> list[Learner]:
    """From "boosting", an estimator, a list of those, or a dict of them by name. Their names avoid those `taken`."""
    if isinstance(compare, Mapping):
        pairs = [(str(name), given) for name, given in compare.items()]
    else:
        listed = compare if isinstance(compare, list | tuple) else [] if compare is None else [compare]
        pairs = [(type(_last_step(given)).__name__, given) for given in listed]
    found: dict[str, Learner] = {}
    for name, given in pairs:
        if isinstance(given, str) and given.strip().lower() == Boosting.name:
            found[Boosting.name] = Boosting()
        elif hasattr(given, "fit") and hasattr(given, "get_params") and not isinstance(given, type):
            names = (name if number == 1 else f"{name} {number}" for number in count(1))
            free = next(own for own in names if own and own not in {*taken, *found, Boosting.name})
            found[free] = Given(free, target.comparable(given))
        else:
            raise InputError(
                Message(
                    "--compare takes boosting, or in Python also scikit-learn estimators, but not {given}.",
                    given=repr(given),
                )
            )
    return list(found.values())


def _last_step(estimator: Any) -> Any:
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{_weight_parameter(estimator[-1])}"
    return "sample_weight"


def _one_thread() -> Any:
    """The folds already run side by side. OpenMP's limit belongs to the calling thread."""
    return threadpool_limits(1, "openmp")
