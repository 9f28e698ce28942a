"""What models and metrics are called, and how words are strung together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from riata.language import Message, current_language, tr
from riata.terms.encoding import MISSING_LEVEL

if TYPE_CHECKING:
    from riata.selection.methods import Method

_MODELS = {
    "baseline": (Message("Baseline"), Message("Uses no columns: the share of each class, or the mean.")),
    "unpenalized": (Message("Unpenalised regression"), Message("Ordinary regression on all columns.")),
    "ridge": (Message("Ridge"), Message("Keeps all columns, and shrinks their coefficients towards zero.")),
    "lasso": (Message("Lasso"), Message("Shrinks coefficients, and drops the columns whose coefficients reach zero.")),
    "elastic_net": (
        Message("Elastic net"),
        Message("A mix of ridge and lasso, which tends to keep correlated columns together."),
    ),
    "forest": (
        Message("Random forest"),
        Message("The average of many decision trees. It can find curves and interactions."),
    ),
    "lasso_forest": (Message("Lasso + forest"), Message("A random forest on the columns that a lasso selects.")),
}
_METRICS = {
    "auc": (
        Message("AUC"),
        Message("How often a row of a class is ranked above a row outside it. Guessing gets 0.5, and 1 is perfect."),
    ),
    "accuracy": (Message("Accuracy"), Message("The share of rows put in the right class.")),
    "balanced_accuracy": (Message("Balanced accuracy"), Message("Accuracy with every class counted equally.")),
    "recall": (Message("Recall"), Message("Of the rows in a class, the share that is found. Also called sensitivity.")),
    "specificity": (Message("Specificity"), Message("Of the rows outside a class, the share that is kept out of it.")),
    "precision": (Message("Precision"), Message("Of the rows put in a class, the share that belongs there.")),
    "f1": (Message("F1"), Message("The harmonic mean of recall and precision.")),
    "log_loss": (
        Message("Log loss"),
        Message("The error of the probabilities. It punishes confident mistakes most. Lower is better."),
    ),
    "brier": (Message("Brier score"), Message("The mean squared error of the probabilities. Lower is better.")),
    "rmse": (
        Message("RMSE"),
        Message("The root mean squared error, in the target's units. Large errors count most. Lower is better."),
    ),
    "mae": (Message("MAE"), Message("The average size of an error, in the target's units. Lower is better.")),
    "r2": (
        Message("R²"),
        Message("The share of the target's variation that is predicted. Its mean gets 0, and 1 is perfect."),
    ),
}


def selection_method(key: str) -> Method:
    from riata.selection.methods import METHODS  # most commands need no selector

    return METHODS[key]


def model_name(key: str, select: str = "lasso") -> str:
    """The name of a model such as `ridge` or `lasso_forest@0.1`. `select` is how `lasso_forest` picks its columns."""
    kind, _, alpha = key.partition("@")
    if key == "lasso_forest" and select != "lasso":
        return tr("Selection ({method}) + forest", method=selection_method(select).title)
    name = str(_MODELS[kind][0])
    return tr("{model} (α = {alpha})", model=name, alpha=alpha) if alpha else name


def the_model(key: str, select: str = "lasso") -> str:
    """A model as the subject or object of a sentence."""
    return tr("the {name} model", name=running(model_name(key, select)))


def model_meaning(key: str, select: str = "lasso") -> str:
    kind, _, alpha = key.partition("@")
    if alpha:
        return tr(
            "A random forest on the columns of a squared-loss lasso with its penalty fixed at {alpha}.", alpha=alpha
        )
    if key == "lasso_forest" and select != "lasso":
        return tr(
            "A random forest on the columns that the method “{method}” selects.", method=selection_method(select).title
        )
    return str(_MODELS[kind][1])


def metric_name(key: str) -> str:
    return str(_METRICS[key][0])


def metric_meaning(key: str) -> str:
    return str(_METRICS[key][1])


def term_name(name: str) -> str:
    """A level, or a term such as `sex=(missing)`, with the encoder's word for a missing level translated."""
    head, sign, level = name.rpartition("=")
    return head + sign + tr("(missing)") if level == MISSING_LEVEL else name


def running(name: str) -> str:
    """A model's or a metric's name in the middle of a sentence."""
    return name[0].lower() + name[1:] if current_language() == "en" and name[1].islower() else name


def listing(words: Sequence[str], limit: int = 8) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    if len(words) > limit:
        return tr("{words} and {count:,} more", words=list(words[:limit]), count=len(words) - limit)
    return tr("{words} and {last}", words=list(words[:-1]), last=words[-1]) if len(words) > 1 else "".join(words)


def paragraph(sentences: Iterable[object]) -> str:
    """Chinese puts no space between sentences."""
    return ("" if current_language() == "zh" else " ").join(filter(None, map(str, sentences)))
