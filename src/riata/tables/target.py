"""The column to predict: the task, the classes and which of them is positive."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.literals.labels import Levels, as_label, fold, number_label
from riata.tables.literals.numbers import read_number
from riata.tables.names import some
from riata.tables.values.columns import Column
from riata.tables.vocabulary import is_scale_name

Task = Literal["binary", "multiclass", "regression", "count", "survival"]
TASKS = ("binary", "multiclass", "classification", "regression", "count", "survival")

_EVENT = re.compile(
    r"y|yes|t|true|\+|pos|positive|m|malignant|cases?|event|dead|died|death|deceased|diseased?|sick|ill|patients?"
    r"|cancer|tumou?r|abnormal|present|relapsed?|recurrence|recurred.*|progress(ed|ion).*|expired"
    r"|(dead|died) .*|high|bad|poor|default|fraud|spam|churn(ed)?|ja|oui|s[ií]"
    r"|是|有|阳性?|恶性|死亡|患病|发病|病例组?|异常|复发|高危?"
)
_NO_EVENT = re.compile(
    r"n|no|f|false|-|neg|negative|b|benign|controls?|ctrl|none|alive|living|survived|censored|healthy|normal|absent"
    r"|(alive|living) .*|.*free"
    r"|low|good|nein|non|(no|not|non|without)[ _-].*|[否无未非不没].*|阴性?|良性|存活|生存|健康|对照组?|正常|低危?"
)
_CLASS_NAME = re.compile(
    r"(.*[ _.])?(class|label|category|type|species|cultivar|group|cluster)|.*(类别|类型|种类|分类|分组)"
)


@dataclass(frozen=True)
class TargetColumn:
    """`classes` are the labels in the order of their codes; for a binary task, the negative and then the positive."""

    name: str
    task: Task
    classes: tuple[str, ...] = ()

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.task == "binary" else None

    @property
    def labels(self) -> tuple[str, ...]:
        """What its cells may hold, unless they are numbers."""
        return self.classes

    @property
    def companions(self) -> tuple[Column, ...]:
        """The further columns that make up y."""
        return ()

    @property
    def exposure(self) -> str | None:
        """The column of the time or population at risk, by which y has been divided."""
        return None

    @property
    def names(self) -> list[str]:
        return [self.name, *(column.name for column in self.companions)]

    def values(self, frame: pd.DataFrame, lines: np.ndarray | None = None) -> np.ndarray:
        """y, from rows that have every one of `names`. An error quotes their `lines`."""
        return self.encode(frame[self.name])

    def rates(self, y: np.ndarray, exposures: np.ndarray | None, lines: np.ndarray | None = None) -> np.ndarray:
        """y, from its column's numbers or codes and any exposures. It is NaN for a row that was never at risk."""
        return y

    def check(self, y: np.ndarray) -> None:
        """Raise InputError if nothing can be learned from these rows."""

    def encode(self, values: pd.Series) -> np.ndarray:
        """Floats, or codes into `classes` with -1 for any other label. `values` has no missing cell."""
        if not self.classes:
            return values.to_numpy()
        codes, labels = pd.factorize(values)
        return pd.Index(self.classes).get_indexer(list(map(as_label, labels)))[codes]


def find_target(
    values: pd.Series, task: str | None, positive: object, notes: list[Message], guess_counts: bool = True
) -> tuple[TargetColumn, np.ndarray]:
    """The target, and its values as floats or as class codes. `values` has no missing cell."""
    name = str(values.name)
    if task not in (None, *TASKS):
        raise InputError(Message("--task takes one of: {names}.", names=TASKS))
    numeric = values.dtype == np.float64
    if numeric:
        distinct, codes = np.unique(values.to_numpy(), return_inverse=True)
    else:
        values = values.cat.remove_unused_categories()
        distinct, codes = values.cat.categories, values.cat.codes.to_numpy(np.intp)
    if len(distinct) < 2:
        raise InputError(Message('The target "{name}" has only one value, so there is nothing to predict.', name=name))

    few_codes = numeric and len(distinct) <= 10 and not (distinct % 1).any() and len(values) >= 3 * len(distinct)
    if task is None and numeric and len(distinct) > 2 and not (few_codes and _CLASS_NAME.fullmatch(name.lower())):
        task = "count" if guess_counts and is_count(values.to_numpy(), name) else "regression"
        if few_codes and task == "regression":
            notes.append(
                Message(
                    'The target "{name}" was taken as a number. If its {count} values are classes, '
                    "give --task multiclass.",
                    name=name,
                    count=len(distinct),
                )
            )
    if task == "regression" or task == "count":
        if not numeric:
            raise InputError(
                Message(
                    'Regression needs numbers, but the target "{name}" holds labels: {names}. '
                    "Leave out --task, or give --numeric if they are numbers.",
                    name=name,
                    names=some(distinct, 4),
                )
            )
        _refuse_positive(positive, name)
        return TargetColumn(name, "count" if task == "count" else "regression"), values.to_numpy()

    if len(distinct) > limits.CLASSES or (len(distinct) > 10 and 2 * len(distinct) > len(values)):
        raise InputError(
            Message(
                'The target "{name}" has {count:,} different values in {rows:,} rows, too many for classes '
                "(at most {limit}, with several rows each). Choose another target, or merge its values.",
                name=name,
                count=len(distinct),
                rows=len(values),
                limit=limits.CLASSES,
            )
        )
    classes = tuple(map(number_label, distinct.tolist()) if numeric else distinct)
    if len(classes) > 2:
        if task == "binary":
            raise InputError(
                Message(
                    'The target "{name}" has {count} classes, not two: {names}.',
                    name=name,
                    count=len(classes),
                    names=some(classes),
                )
            )
        _refuse_positive(positive, name)
        return TargetColumn(name, "multiclass", classes), codes
    index = _default_positive(classes, codes) if positive is None else Levels(classes).find(str(positive))
    if index is None:
        raise InputError(
            Message(
                'The target "{name}" has no class "{label}". Its classes are: {names}.',
                name=name,
                label=positive,
                names=some(classes),
            )
        )
    return TargetColumn(name, "binary", (classes[1 - index], classes[index])), (codes == index).astype(np.intp)


def is_count(values: np.ndarray, name: str = "") -> bool:
    """Whether these are whole numbers from 0 that pile up near it and thin out in a tail.

    A bounded scale keeps many rows at its top, and an amount leaps from 0 to large values. A skewed score or length of
    time has the shape of a count, so only its name tells.
    """
    if values.min(initial=1) != 0 or (values % 1).any() or is_scale_name(name) or _CLASS_NAME.fullmatch(name.lower()):
        return False
    levels, rows = np.unique(values, return_counts=True)
    if len(levels) < 3:
        return False
    piles_up = values.mean() <= 0.4 * levels[-1] and np.quantile(values[values > 0], 0.1) <= 5
    last, share = rows[-1], rows[-1] / len(values)
    return bool(piles_up and (last <= 2 or share <= 0.005 or (share <= 0.03 and 4 * last <= rows[-2])))


def _refuse_positive(positive: object, name: str) -> None:
    if positive is not None:
        raise InputError(Message('--positive needs a target with two classes, which "{name}" is not.', name=name))


def code_and_words(label: str) -> tuple[str, str]:
    """The two parts of `1:DECEASED` or `Dead (1)`. Any other label stands for both."""
    key = fold(label)
    coded = re.fullmatch(
        r"\(?(?P<code>\d)(?: ?[-:=.)、_] ?| )(?P<words>\D+)|(?P<before>\D+?) ?[(=] ?(?P<after>\d)\)?", key
    )
    return (coded["code"] or coded["after"], coded["words"] or coded["before"]) if coded else (key, key)


def _default_positive(classes: tuple[str, ...], codes: np.ndarray) -> int:
    """The label that names an event; else the larger number; else the rarer class."""
    codes_given, keys = zip(*map(code_and_words, classes), strict=True)
    first, second = keys
    if sorted(keys) == ["a", "b"]:
        return keys.index("b")
    for index, (key, other) in enumerate([(first, second), (second, first)]):
        if re.fullmatch(rf"(no|not|non|un)[ _-]?{re.escape(key)}|[无未非不]{re.escape(key)}", other):
            return index
    scores = [bool(_EVENT.fullmatch(key)) - bool(_NO_EVENT.fullmatch(key)) for key in keys]
    if scores[0] != scores[1]:
        return int(scores[1] > scores[0])
    numbers = [read_number(code).point for code in codes_given]
    if not np.isnan(numbers).any():
        return int(numbers[1] > numbers[0])
    return int(2 * codes.sum() <= len(codes))
