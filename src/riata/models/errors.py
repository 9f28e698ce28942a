"""What a linear fit may have to say about itself."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from riata.errors import InputError
from riata.language import Message, tr
from riata.linear.arrays import Floats, Indices
from riata.linear.path.solution import Solution
from riata.linear.path.validation import Validated
from riata.linear.settings import Settings
from riata.models.inputs import names_or_numbers


class SeparationError(InputError):
    """Some columns separate the classes, so the unpenalised coefficients are infinite."""


def review(solution: Solution, settings: Settings, names: Sequence[str] | None, folds: Validated | None = None) -> None:
    """Raise if the solution does not exist, and give at most one warning about what falls short."""
    notes = []

    def listed(columns: Indices) -> list[str]:
        every = names_or_numbers(names, len(solution.deviation))
        return [every[column] for column in columns[:8]] + ["…"] * (len(columns) > 8)

    if len(solution.separating):
        message = _separation(listed(solution.separating), forced=solution.alphas[-1] > 0)
        if solution.alphas[0] == 0:
            raise SeparationError(message)
        notes.append(str(message))
    elif folds and len(folds.limited):
        notes.append(
            tr(
                "In a cross-validation fold, {columns} separates the outcomes, and what is forced in has no penalty. "
                "Its coefficient was capped there, so the held-out loss is rough. Merge rare levels, or do not force "
                "it in.",
                columns=listed(folds.limited),
            )
        )
    if len(solution.unrelaxed):
        notes.append(
            tr(
                "From alpha {alpha:.3g} the selected columns have no finite unpenalised fit, so it is not relaxed.",
                alpha=solution.alphas[solution.unrelaxed[0]],
            )
        )
    by_descent = settings.solver == "cd" and settings.family.quadratic
    limit = max(100 * settings.tol, 1e-5) if by_descent else 5e-3
    if not solution.violations.max() <= limit:
        notes.append(_unconverged(tr("The fit"), solution.alphas, solution.violations, limit))
    elif folds and not folds.worst_violations.max() <= limit:
        notes.append(_unconverged(tr("A cross-validation fold"), solution.alphas, folds.worst_violations, limit))
    if notes:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(" ".join(notes), ConvergenceWarning, stacklevel=5)


def _unconverged(where: str, alphas: Floats, violations: Floats, limit: float) -> str:
    failed = ~(violations <= limit)
    return tr(
        "{where} did not converge at {count} of {total} alphas, from {alpha:.3g} down: the optimality "
        "conditions are off by up to {breach:.2g} of alpha, so the coefficients and the selected columns "
        "there may be wrong. Raise max_iter, or use solver='auto'.",
        where=where,
        count=int(failed.sum()),
        total=len(failed),
        alpha=alphas[failed.argmax()],
        breach=np.nan_to_num(violations, nan=np.inf).max(),
    )


def _separation(columns: list[str], forced: bool) -> Message:
    """Where every alpha is above 0, only a column that is forced in goes unpenalised, and more penalty is no cure."""
    if forced:
        return Message(
            "The coefficients grow without limit, because {columns} separates the outcomes, and what is forced in has "
            "no penalty. Check that it does not give the outcome away, and do not force it in (with --keep or a "
            "penalty factor of 0).",
            columns=columns,
        )
    return Message(
        "With no penalty the coefficients grow without limit, because {columns} separates the outcomes. "
        "Use a penalty, such as ridge.",
        columns=columns,
    )
