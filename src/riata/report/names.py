"""What models and metrics are called, and how words are strung together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from riata.evaluation.formatting import alike, interval, percent
from riata.evaluation.intervals import Estimate
from riata.language import current_language, tr
from riata.targets import TARGETS
from riata.terms.terms import MISSING_LEVEL

REDUCED_FILE = "reduced.csv"
_METRICS = {key: label for kind in TARGETS.values() for key, label in kind.metrics.labels.items()}


def the_model(label: object) -> str:
    """A model as the subject or object of a sentence."""
    return tr("the {name} model", name=running(str(label)))


def model_file(name: str) -> str:
    """Where a study saves a linear model, within its folder."""
    return f"models/{name}.riata"


def metric_name(key: str) -> str:
    return str(_METRICS[key].name)


def metric_meaning(key: str) -> str:
    return str(_METRICS[key].meaning)


def setting_name(key: str) -> str:
    """In words, unless it is a symbol such as alpha."""
    words = {
        "l1_ratio": tr("lasso share"),
        "trees": tr("trees"),
        "min_samples_leaf": tr("smallest leaf"),
        "max_features": tr("columns per split"),
        "max_samples": tr("share of rows drawn per tree"),
        "calibration": tr("calibration slope"),
        "correction": tr("bias correction"),
        "curves": tr("curves"),
        "max_leaf_nodes": tr("leaves per tree"),
    }
    return words.get(key, key)


def written(key: str, estimate: Estimate) -> tuple[str, str]:
    """A metric's value and interval, as a sentence gives them."""
    if not _METRICS[key].share:
        return alike(estimate)[0], interval(estimate)
    likely = tr("{low} to {high}", low=percent(estimate.low, 1), high=percent(estimate.high, 1))
    return percent(estimate.estimate, 1), likely


def term_name(name: str) -> str:
    """A level, or a term such as `sex=(missing)`, with the encoder's word for a missing level translated."""
    head, sign, level = name.rpartition("=")
    return head + sign + tr("(missing)") if level == MISSING_LEVEL else name


def term_title(column: str, level: str | None) -> str:
    """As an equation has it."""
    return column if level is None else f"[{column} = {term_name(level)}]"


def running(name: str) -> str:
    """A model's or a metric's name in the middle of a sentence."""
    common = name[1:2].islower() and name.split()[0][1:].islower() and not name.startswith(("Brier", "Uno", "Harrell"))
    return name[0].lower() + name[1:] if current_language() == "en" and common else name


def listing(words: Sequence[str], limit: int = 8) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    if len(words) > limit:
        return tr("{words} and {count:,} more", words=list(words[:limit]), count=len(words) - limit)
    return tr("{words} and {last}", words=list(words[:-1]), last=words[-1]) if len(words) > 1 else "".join(words)


def paragraph(sentences: Iterable[object]) -> str:
    """Chinese puts no space between sentences."""
    return ("" if current_language() == "zh" else " ").join(filter(None, map(str, filter(None, sentences))))
