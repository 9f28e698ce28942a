"""The one way from a table to saved results: read, audit, plan, validate, conclude and save."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from riata.blocks.spreading import spread
from riata.language import tr
from riata.report.results import Finding
from riata.runtime.threads import one_blas_thread
from riata.study.audit.checks import check
from riata.study.audit.preselection import preselection
from riata.study.audit.structure import find_structure
from riata.study.learners.base import Learner
from riata.study.progress import Progress, no_progress
from riata.study.request import Request
from riata.study.rows.base import Effort
from riata.study.storage.output import save_results, to_json
from riata.study.validation import Mapper, SomeRows, Validation, validate
from riata.targets import Target


class Concluded(ABC):
    """What a command found, and can save."""

    kind: ClassVar[str]  # a run replaces only the files of its own kind

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What results.json holds."""

    @abstractmethod
    def write(self, folder: Path) -> None:
        """The report, and every other file but results.json."""

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write all files or none. Return the folder, which is a subfolder if another command's results are there."""

        def write(stage: Path) -> None:
            self.write(stage)
            (stage / "results.json").write_bytes(to_json(self.to_dict()).encode())

        return save_results(Path(folder).expanduser(), self.kind, write)


Result = TypeVar("Result", bound=Concluded)


class Workflow(ABC, Generic[SomeRows, Result]):
    """A command names its source of rows and its learners, and says what follows from their validation."""

    effort: ClassVar[Effort] = Effort()

    @abstractmethod
    def read(self, request: Request, progress: Progress) -> SomeRows: ...

    @abstractmethod
    def learners(self, target: Target) -> Sequence[Learner]: ...

    @abstractmethod
    def conclude(self, validation: Validation[SomeRows], findings: list[Finding]) -> Result: ...

    def validate(
        self, request: Request, progress: Progress = no_progress, mapper: Mapper = spread
    ) -> tuple[Validation[SomeRows], list[Finding]]:
        """Read, audit, plan and validate."""
        progress(tr("Reading the table"), 0, 1)
        rows = self.read(request, progress)
        learners = self.learners(rows.target)
        structure, findings = find_structure(rows, request)
        rows = rows.structured(structure)
        tuning_scores = all(learner.scores_itself(rows.target) for learner in learners)
        plan = rows.plan(request, self.effort._replace(tuning_scores=tuning_scores))
        validation = validate(rows, plan, learners, int(request.seed), progress, mapper)
        if revised := rows.revised():
            validation = validate(revised, plan, learners, int(request.seed), progress, mapper)
        return validation, [*preselection(rows, request.table), *findings, *check(validation.rows)]

    def run(self, request: Request, progress: Progress = no_progress, mapper: Mapper = spread) -> Result:
        with one_blas_thread():
            validation, findings = self.validate(request, progress, mapper)
            progress(tr("Comparing the models"), 0, 1)
            return self.conclude(validation, findings)
