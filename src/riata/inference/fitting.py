"""Regression with no penalty, and with Firth's (1993) where the likelihood has no maximum.

Firth's loss is the family's less half the log determinant of the information, also for Cox (Heinze and Schemper, 2001).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

from riata.inference.likelihood import Likelihood

MOST_STEPS = 200
_SETTLED = 1e-9  # a squared step, in standard errors
_STILL_MOVING = 0.1  # a predictor's change in such a step, which shows that nothing holds it back
_LONGEST_STEP = 30.0  # of a predictor
_DIFFERENCE = 1e-3  # of a predictor. Rounding and truncation both leave about seven digits
_TRUSTED = (1, 0.8, 0.5, 0.2, 0.05, 0)  # shares of the learned Hessian, until one leaves the whole positive definite
_REPEATED = 1e-12  # the share of a term's variance that is left by others that determine it


class Fit(NamedTuple):
    coefs: np.ndarray
    covariance: np.ndarray  # the inverse of the information
    runaway: np.ndarray | None = None  # if the terms separate the outcomes, a direction in which the loss falls forever


def fit(likelihood: Likelihood, Z: np.ndarray, firth: bool = False, start: np.ndarray | None = None) -> Fit:
    """By maximum likelihood if that has an answer, unless `firth`. No term may depend on the others.

    A `start` spares Firth's some steps.
    """
    if firth and not likelihood.family.quadratic:
        return _firth(likelihood, Z, start)
    found = maximize(likelihood, Z)
    return found if found.runaway is None else _firth(likelihood, Z)._replace(runaway=found.runaway)


def maximize(likelihood: Likelihood, Z: np.ndarray) -> Fit:
    """By Newton's method. With a `runaway` direction, the rest of the answer is void."""
    coefs, quadratic = likelihood.null_coefs(Z.shape[1]), likelihood.family.quadratic
    (loss, slopes), step = likelihood.slopes(Z, coefs), np.zeros(coefs.shape)
    factor, failed = dpotrf(likelihood.information(Z, coefs), lower=True)
    for count in range(MOST_STEPS):
        if failed:
            break
        gradient = slopes @ Z
        step = -dpotrs(factor, gradient.ravel(), lower=True)[0].reshape(coefs.shape)
        moved = abs(step @ Z.T).max()
        settled = count > 0 if quadratic else -np.vdot(gradient, step) < _SETTLED + 1e-14 * abs(loss)
        if settled and moved > _STILL_MOVING and not quadratic:
            break
        step *= 1 if quadratic else _LONGEST_STEP / max(moved, _LONGEST_STEP)
        for _ in range(30):
            tried, slopes = likelihood.slopes(Z, coefs + step)
            if settled or tried <= loss + 1e-13 * abs(loss):
                break
            step /= 2
        coefs, loss = coefs + step, tried
        if not quadratic:
            factor, failed = dpotrf(likelihood.information(Z, coefs), lower=True)
        if settled and not failed:
            root = dtrtri(factor, lower=True)[0]
            return Fit(coefs, root.T @ root)
    return Fit(coefs, np.full(factor.shape, np.nan), step)


def _firth(likelihood: Likelihood, Z: np.ndarray, start: np.ndarray | None = None) -> Fit:
    """Newton's steps, with the penalty's Hessian learned by symmetric updates of rank one."""

    def evaluate(coefs: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        (loss, slopes), information = likelihood.slopes(Z, coefs), likelihood.information(Z, coefs)
        factor, failed = dpotrf(information, lower=True)
        return np.inf if failed else loss - np.log(factor.diagonal()).sum(), slopes, information, factor

    coefs = likelihood.null_coefs(Z.shape[1]) if start is None else start
    loss, slopes, information, factor = evaluate(coefs)
    if start is not None and np.isinf(loss):
        return _firth(likelihood, Z)
    learned, step, pull = np.zeros(information.shape), np.zeros(coefs.size), np.zeros(coefs.size)
    for _ in range(MOST_STEPS):
        root = dtrtri(factor, lower=True)[0]
        before, pull = pull, _penalty_gradient(likelihood, Z, coefs, slopes, root)
        gradient, missed = (slopes @ Z).ravel() + pull, pull - before - learned @ step
        if not np.sum((root @ gradient) ** 2) > _SETTLED + 1e-14 * abs(loss):
            break
        if abs(missed @ step) > 1e-3 * np.linalg.norm(root @ missed) * np.linalg.norm(step @ factor):
            learned += np.outer(missed, missed / (missed @ step))
        for share in _TRUSTED:
            whole, failed = dpotrf(information + share * learned, lower=True)
            if not failed:
                break
        learned *= share
        step = -dpotrs(whole, gradient, lower=True)[0]
        step *= _LONGEST_STEP / max(abs(step.reshape(coefs.shape) @ Z.T).max(), _LONGEST_STEP)
        for _ in range(30):
            if (tried := evaluate(coefs + step.reshape(coefs.shape)))[0] < loss:
                break
            step /= 2
        else:
            break
        coefs, (loss, slopes, information, factor) = coefs + step.reshape(coefs.shape), tried
    return Fit(coefs, root.T @ root)


def _penalty_gradient(
    likelihood: Likelihood, Z: np.ndarray, coefs: np.ndarray, slopes: np.ndarray, root: np.ndarray
) -> np.ndarray:
    """The trace of the loss's third derivative against the covariance `root.T @ root`, halved and negated.

    It is a sum of second differences of the gradient along the rows of `root`, so it needs no more of a family.
    """
    if likelihood.equations > 1:
        return _softmax_penalty_gradient(likelihood, Z, coefs, root.T @ root)
    length = _DIFFERENCE / np.sqrt(np.mean((root.reshape(-1, Z.shape[1]) @ Z[:: 1 + len(Z) // 50].T) ** 2))
    length /= np.sqrt(len(Z)) ** 0.5  # a rare level's rows move far more than the average
    moves, total = length * root.reshape(-1, *coefs.shape), np.zeros(slopes.shape)
    for some in np.array_split(moves, min(len(moves), 1 + len(moves) * slopes.size // 2**20)):
        total += likelihood.slopes(Z, coefs + np.concatenate([some, -some]))[1] - 2 * len(some) * slopes
    return np.asarray(-(total @ Z).ravel() / (2 * length**2))


def _softmax_penalty_gradient(
    likelihood: Likelihood, Z: np.ndarray, coefs: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """In closed form, as the differences would grow with the square of the classes."""
    (count, terms), curvatures = coefs.shape, likelihood.curvatures(Z, coefs)
    chances, blocks = curvatures / likelihood.weights, covariance.reshape(count, terms, count, terms)
    spreads = np.empty(chances.shape)
    for rows in np.array_split(np.arange(len(Z)), 1 + Z.size * count // 2**22):
        some = Z[rows]
        mixed = (chances.T[rows, :, None] * some[:, None]).reshape(len(rows), -1) @ covariance
        for equation, own in enumerate(np.split(mixed, count, axis=1)):
            spreads[equation, rows] = np.einsum("ij,ij->i", some @ blocks[equation, :, equation] - 2 * own, some)
    return np.asarray(-(curvatures * (spreads - (chances * spreads).sum(axis=0)) @ Z).ravel() / 2)


def with_intercept(X: np.ndarray) -> np.ndarray:
    Z = np.ones((len(X), X.shape[1] + 1), order="F")
    Z[:, :-1] = X
    return Z


def dependencies(gram: np.ndarray) -> dict[int, list[int]]:
    """The terms that earlier ones determine, each with those. The intercept is last in `gram`, and is not listed."""
    gram = gram[:-1, :-1] - np.outer(gram[-1, :-1], gram[-1, :-1] / gram[-1, -1])
    sizes = np.maximum(gram.diagonal(), 1e-3 * gram.diagonal().max(initial=1e-100))
    factor, failed = dpotrf(gram, lower=True) if len(gram) else (gram, 0)
    if not failed and (factor.diagonal() ** 2 > _REPEATED * sizes).all():
        return {}
    rows, kept, found = np.zeros(gram.shape), [], {}
    for term in range(len(gram)):
        rest = gram[term] - rows[:term, term] @ rows[:term]
        if rest[term] > _REPEATED * sizes[term]:
            rows[term] = rest / np.sqrt(rest[term])
            kept.append(term)
        else:
            parts = np.linalg.solve(rows[np.ix_(kept, kept)], rows[kept, term]) * np.sqrt(sizes[kept] / sizes[term])
            found[term] = [other for other, part in zip(kept, parts, strict=True) if abs(part) > 1e-4]
    return found


def null_dependencies(likelihood: Likelihood, Z: np.ndarray) -> dict[int, list[int]]:
    """As the loss sees them. Cox's does not see a term that is constant in each risk set."""
    terms = Z.shape[1]
    if likelihood.family.row_separable:
        return dependencies(Z.T @ Z)
    return dependencies(likelihood.information(Z, likelihood.null_coefs(terms))[:terms, :terms])
