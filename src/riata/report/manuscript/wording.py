"""A journal's words for what the page says plainly, and its way of quoting numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping

from riata.evaluation.formatting import MISSING, alike, interval, p_value
from riata.evaluation.intervals import Difference, Estimate
from riata.language import Message, tr
from riata.report.names import listing, metric_name, running, written
from riata.report.results import Results

LONGEST_NAME = 200  # characters
_TERMS = {
    "a row": "an observation",
    "row": "observation",
    "rows": "observations",
    "column": "predictor",
    "columns": "predictors",
    "the target": "the outcome",
    "separate table": "separate dataset",
    "test table": "test set",
    "missing cells": "missing values",
    "recall": "sensitivity",
    "precision": "positive predictive value",
    "near twins": "highly correlated predictors",
    "95% interval": "95% confidence interval",
    "95% intervals": "95% confidence intervals",
}
_PLAIN = re.compile(rf"\b({'|'.join(_TERMS)})\b", re.IGNORECASE)
_NAMES = {
    "recall": Message("Sensitivity"),
    "precision": Message("Positive predictive value"),
    "npv": Message("Negative predictive value"),
    "concordance": Message("C-index"),
    "uno_concordance": Message("C-index (Uno)"),
    "deviance": Message("Mean Poisson deviance"),
}
_SPELLED_OUT = {
    "auc": Message("area under the receiver operating characteristic curve"),
    "rmse": Message("root mean squared error"),
    "mae": Message("mean absolute error"),
    "r2": Message("coefficient of determination"),
    "concordance": Message("Harrell concordance index"),
}


def journal_terms(results: Results) -> Callable[[str], str]:
    """Rewords the sentences that the page shares. A word that is in any of the user's names is left as it is."""
    data, design = results.data, results.design
    names = [*data.kind.columns, *data.classes, data.kind.exposure, data.positive_class, *results.yardsticks]
    names += [design.group, design.time, design.weight, design.frequency]
    names += [name for column in data.columns for name in (column.name, *column.levels)]
    taken = {found.lower().removeprefix("a ") for found in _PLAIN.findall("\n".join(map(str, names)))}

    def term(found: re.Match[str]) -> str:
        plain = found[0].lower()
        if plain.removeprefix("a ") in taken:
            return found[0]
        return _TERMS[plain].capitalize() if found[0][0].isupper() else _TERMS[plain]

    huge = sorted({name for name in map(str, names) if len(name) > LONGEST_NAME}, key=lambda name: (-len(name), name))

    def reword(text: str) -> str:
        for name in huge:
            text = text.replace(name, abridged(name))
        return _PLAIN.sub(term, text)

    return reword


def abridged(text: str) -> str:
    """Without its middle, if it would swamp a sentence or a table."""
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME // 2]}…{text[-LONGEST_NAME // 4 :]}"


def measure(key: str) -> str:
    """A metric's name, as a heading."""
    return str(_NAMES.get(key) or metric_name(key))


def in_full(key: str) -> str:
    """A metric's name at its first use."""
    short = running(measure(key))
    return tr("{words} ({short})", words=_SPELLED_OUT[key], short=short) if key in _SPELLED_OUT else short


def abbreviations(keys: Iterable[str]) -> str:
    """For a table's note."""
    spelled = {measure(key): _SPELLED_OUT[key] for key in keys if key in _SPELLED_OUT}
    pairs = [tr("{short}, {words}; ", short=short, words=words) for short, words in spelled.items()]
    return "".join(pairs) + tr("CI, confidence interval.")


def bracketed(value: str, likely: str) -> str:
    return f"{value} ({likely})" if likely and MISSING not in (value, likely[0]) else value


def score_cell(key: str, scores: Mapping[str, Estimate]) -> str:
    return bracketed(*written(key, scores[key])) if key in scores else MISSING


def p_equals(value: float) -> str:
    text = p_value(value)
    return f"p {text if text.startswith('<') else f'= {text}'}".replace(" ", "\N{NO-BREAK SPACE}")


def with_interval(value: str, likely: str) -> str:
    return value if MISSING in likely else tr("{value} (95% CI {range})", value=value, range=likely)


def tested(difference: Difference) -> str:
    value, likely = alike(difference)[0], interval(difference)
    if math.isnan(difference.p_value):
        return with_interval(value, likely)
    return tr("{value} (95% CI {range}; {p})", value=value, range=likely, p=p_equals(difference.p_value))


def scores_were(keys: Iterable[str], scores: Mapping[str, Estimate]) -> str:
    """Such as "the AUC was 0.91 (95% CI 0.88 to 0.94) and the log loss 0.35 (0.30 to 0.41)"."""
    clauses: list[str] = []
    for key in dict.fromkeys(keys):
        if key not in scores or math.isnan(scores[key].estimate):
            continue
        name, (value, likely) = running(measure(key)), written(key, scores[key])
        if clauses and MISSING not in likely:
            clauses.append(tr("the {name} {value} ({range})", name=name, value=value, range=likely))
        else:
            clauses.append(tr("the {name} was {value}", name=name, value=with_interval(value, likely)))
    return joined(clauses)


def joined(clauses: list[str]) -> str:
    """Chinese parts clauses with another comma than that of its lists."""
    if len(clauses) > 2:
        return tr("{first}, {rest}", first=clauses[0], rest=joined(clauses[1:]))
    return tr("{first}, and {last}", first=clauses[0], last=clauses[1]) if clauses[1:] else "".join(clauses)


def all_of(words: Iterable[str]) -> str:
    every = list(words)
    return listing(every, len(every))


def validation_name(holdout: bool) -> str:
    return tr("the test set") if holdout else tr("cross-validation")
