"""model.riata: a ZIP archive of one JSON description and NumPy arrays. docs/file-formats.md is its specification."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd
from numpy.lib.format import read_array

from riata import __version__
from riata.errors import InputError
from riata.language import Message
from riata.study.storage.kinds import PREDICTORS
from riata.study.storage.output import to_json, writing_file
from riata.study.storage.predictors import Predictor
from riata.tables import ReadOptions, Schema, Table, read_like
from riata.tables.names import some
from riata.targets import TARGETS, Target
from riata.targets.horizons import horizon_label
from riata.terms.encoding import Encoding

FORMAT = 3  # each adds keys or kinds to the last, so one reader serves all
DESCRIPTION = "model.json"
LARGEST_UNPACKED = 8 << 30
ROWS_AT_ONCE = 50_000


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A fitted model that reads new tables as its own was read. `riata.load` returns one.

    A table is a path, or a pandas or Polars frame. Its columns are matched by name, and only `features` are needed.
    Missing cells and unseen levels are fine. `reading` takes the options of `ReadOptions`, such as `sheet`.

    Attributes
    ----------
    name : str
        Such as "lasso".
    features : list of str
        The columns that it needs.
    classes : list of str
        The labels in the order of `predict_proba`; of two, the second is the positive class. Empty for a number.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_iris
    >>> table = load_iris(as_frame=True).frame
    >>> folder = riata.analyze(table, "target", task="multiclass", models="ridge", repeats=1).save("iris")
    >>> riata.load(folder).predict(table.iloc[[0, 149]]).tolist()
    [0, 2]
    """

    name: str
    target: Target
    schema: Schema
    encoder: Encoding
    predictor: Predictor
    labels: dict[str, str] = field(default_factory=dict)  # its name in words, by language

    @classmethod
    def of(cls, name: str, target: Target, schema: Schema, encoder: Encoding, predictor: Predictor) -> Model:
        """With only those columns of `schema` that the encoder takes."""
        needed = set(encoder.inputs)
        columns = tuple(column for column in schema.columns if column.name in needed) + target.inputs
        # A model that uses no column still needs one, to count the rows by.
        return cls(name, target, replace(schema, columns=columns or schema.columns[:1]), encoder, predictor)

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.schema.columns]

    @property
    def classes(self) -> list[str]:
        """The labels in the order of `predict_proba`; of two, the second is the positive class."""
        return list(self.target.classes)

    def predict(self, table: Any, **reading: Any) -> np.ndarray:
        """Each row's most probable class, number or risk. Classes that were numbers or booleans stay so."""
        decided = self.target.decided(self._outputs(self.read(table, **reading).frame))
        return replace(self.target, classes=_typed(self.classes)).labelled(decided)

    def predict_proba(self, table: Any, **reading: Any) -> np.ndarray:
        """Rows × `classes`."""
        if not self.classes:
            raise ValueError("This model predicts a number or a risk, so it has no class probabilities.")
        return self._outputs(self.read(table, **reading).frame)

    def predict_survival(self, table: Any, times: Any = None, **reading: Any) -> np.ndarray:
        """The chances of no event up to and including each time: rows × `times`, by default the study's horizons."""
        times = self.target.horizons if times is None else np.atleast_1d(times).tolist()
        model = self.at_horizons(times)
        curves = model.target.curves(model._outputs(self.read(table, **reading).frame))
        return np.column_stack([curves[horizon_label(float(time))] for time in times])

    def at_horizons(self, horizons: Sequence[float]) -> Model:
        """The same survival model, for other times within its follow-up."""
        target = self.target.at_horizons(horizons)
        return replace(self, target=target, predictor=self.predictor.for_target(target))

    def read(self, table: Any, **reading: Any) -> Table:
        return read_like(table, self.schema, ReadOptions(**reading))

    def tabulate(self, table: Table) -> pd.DataFrame:
        """What `riata predict` writes for a table from `read`: `row`, `prediction`, and the chances.

        Those are `probability_LABEL` for each class, or `survival_T` for each horizon.
        """
        outputs = self._outputs(table.frame)
        columns = {
            "row": np.arange(1, len(outputs) + 1),
            "prediction": self.target.labelled(self.target.decided(outputs)),
        }
        chances = {f"probability_{label}": own for label, own in self.target.probabilities(outputs).items()}
        curves = {f"survival_{time}": own for time, own in self.target.curves(outputs).items()}
        return pd.DataFrame(columns | chances | curves)

    def _outputs(self, frame: pd.DataFrame) -> np.ndarray:
        blocks = (frame.iloc[start : start + ROWS_AT_ONCE] for start in range(0, max(len(frame), 1), ROWS_AT_ONCE))
        outputs = [self.predictor.predict(self.encoder.transform(block)) for block in blocks]
        return self.target.expected(np.concatenate(outputs), frame)

    def save(self, path: str | os.PathLike[str]) -> None:
        predictor, arrays = self.predictor.describe()
        description = {
            "format": self.predictor.first_format,
            "riata": __version__,
            "name": self.name,
            "labels": self.labels,
            "task": self.target.task,
            "target": self.target.name,
            "classes": self.classes,
            **self.target.facts(),
            "schema": self.schema.to_dict(),
            "encoder": self.encoder.to_dict(),
            "predictor": {"kind": self.predictor.kind, **predictor},
        }
        # ZipInfo's date is fixed, so the same model is the same bytes.
        with writing_file(Path(path)) as stage, ZipFile(stage, "w") as archive:
            archive.writestr(ZipInfo(DESCRIPTION), to_json(description), ZIP_DEFLATED)
            for name, array in arrays.items():
                buffer = BytesIO()
                np.save(buffer, array, allow_pickle=False)
                archive.writestr(ZipInfo(f"{name}.npy"), buffer.getbuffer(), ZIP_DEFLATED, compresslevel=1)

    def __repr__(self) -> str:
        return f"<riata model {self.name}: {self.target.name} from {some(self.features)}>"


def _typed(labels: list[str]) -> tuple[Any, ...]:
    """Labels such as 0 and 1 as the numbers that they were, so that predictions compare equal to the target."""
    if {label.lower() for label in labels} == {"true", "false"}:
        return tuple(label.lower() == "true" for label in labels)
    for kind in (int, float):
        with suppress(ValueError):
            if all(str(kind(label)).removesuffix(".0") == label for label in labels):
                return tuple(map(kind, labels))
    return tuple(labels)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model.riata, or the report folder that holds one. The file is data only: loading it runs no code.

    Parameters
    ----------
    path : str or path
        A model.riata, or the report folder that holds one.

    Returns
    -------
    Model
        With `predict`, `predict_proba`, `features` and `classes`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_iris
    >>> table = load_iris(as_frame=True).frame
    >>> folder = riata.analyze(table, "target", task="multiclass", models="ridge", repeats=1).save("iris")
    >>> riata.load(folder).predict(table.iloc[[0, 149]]).tolist()
    [0, 2]
    """
    file = Path(path).expanduser()
    file = file / "model.riata" if file.is_dir() else file
    if not file.is_file():
        raise InputError(Message("There is no model at {path}.", path=str(file)))
    with file.open("rb") as stream:
        try:
            with ZipFile(stream) as archive:
                return _read(archive, file)
        except _Newer:
            raise
        except Exception as error:  # the archive, JSON and array readers each fail in several ways
            raise InputError(
                Message(
                    "{path} is damaged, or is not a riata model. Copy it again, or run the study again.", path=str(file)
                )
            ) from error


class _Newer(InputError):
    """The file is of a later format."""


def _read(archive: ZipFile, file: Path) -> Model:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
        raise ValueError("The archive is too large.")
    description = json.loads(archive.read(DESCRIPTION))
    if description["format"] > FORMAT:
        raise _Newer(
            Message(
                "{path} was saved by a newer riata (format {format}). Upgrade riata to open it.",
                path=str(file),
                format=description["format"],
            )
        )
    classes = tuple(description["classes"])
    target = TARGETS[description["task"]].restore(description)
    predictor = PREDICTORS[description["predictor"]["kind"]]
    schema, encoder = Schema.from_dict(description["schema"]), Encoding.from_dict(description["encoder"])
    kinds = {column.name: column.kind for column in schema.columns}
    if (
        description["format"] not in range(1, FORMAT + 1)
        or not target.suits_classes
        or len({label for label in classes if isinstance(label, str)}) != len(classes)
        or encoder.kind != predictor.encoding
        or not predictor.suits(target)
        or any((kinds[name] == "category") != is_category for name, is_category in _uses(encoder))
    ):
        raise ValueError("The description contradicts itself.")
    names = [name for name in archive.namelist() if name.endswith(".npy")]
    arrays = {name.removesuffix(".npy"): read_array(BytesIO(archive.read(name)), allow_pickle=False) for name in names}
    restored = predictor.restore(target, description["predictor"], arrays, encoder)
    labels = {language: str(label) for language, label in description.get("labels", {}).items()}
    return Model(str(description["name"]), target, schema, encoder, restored, labels)


def _uses(encoder: Encoding) -> Iterator[tuple[str, bool]]:
    """Each column that it reads, and whether as a category."""
    yield from ((name, index in encoder.levels_) for index, name in enumerate(encoder.feature_names_in_))
    for name, regression in encoder.imputation.items():
        yield from ((number, False) for number in (name, *regression.numbers))
        yield from ((category, True) for category in regression.categories)
