"""How a study was done, in the words of a paper's methods section."""

from __future__ import annotations

from collections.abc import Iterator

from riata.evaluation.formatting import number
from riata.language import tr
from riata.report.explained import Explained
from riata.report.names import listing, metric_name, paragraph, running, setting_name
from riata.report.results import Design, Method, ModelResult, Results
from riata.report.wording.effects import effect_methods, effect_papers, inside_folds
from riata.report.wording.external import external_methods

_INTERVAL_PAPER = "Nadeau C, Bengio Y (2003). Inference for the generalization error. Machine Learning 52, 239–281."
_CHOICE_PAPER = (
    "Tsamardinos I, Greasidou E, Borboudakis G (2018). Bootstrapping the out-of-sample predictions for efficient and "
    "accurate cross-validation. Machine Learning 107, 1895–1922."
)


def methods(results: Results) -> str:
    """One paragraph, with the settings and versions needed to repeat the study."""
    parts = (data_methods, model_methods, splitting, inference_methods, column_methods, software)
    return paragraph(sentence for part in parts for sentence in part(results))


def references(results: Results) -> list[str]:
    papers = {paper for method in _methods(results) for paper in method.papers} | {*effect_papers(results)}
    papers |= {Explained.paper} if results.explained else set()
    return sorted({*papers, _INTERVAL_PAPER, *[_CHOICE_PAPER] * (len(results.models) > 1), *results.data.kind.papers})


def _methods(results: Results) -> list[Method]:
    return [results.methods[name] for name in results.models | results.yardsticks]


def scheme(design: Design) -> str:
    """Such as "stratified 5-fold cross-validation with 3 repeats"."""
    name = {
        "stratified": tr("stratified {folds}-fold cross-validation", folds=design.folds),
        "shuffled": tr("{folds}-fold cross-validation", folds=design.folds),
        "grouped": tr("grouped {folds}-fold cross-validation", folds=design.folds),
        "forward": tr("{folds}-fold forward validation in time", folds=design.folds),
    }[design.scheme]
    return tr("{scheme} with {repeats} repeats", scheme=name, repeats=design.repeats) if design.repeats > 1 else name


def settings(model: ModelResult) -> list[str]:
    """The settings of the final fit, such as "alpha = 0.0123"."""
    special = {"alpha": lambda value: f"alpha = {number(value)}", "firth": lambda _: tr("Firth's correction")}
    return [
        special[key](value) if key in special else f"{setting_name(key)} = {value:g}"
        for key, value in model.settings.items()
    ]


def splitting(results: Results) -> Iterator[str]:
    """How rows were kept from the models that they score."""
    design = results.design
    yield tr("Performance was estimated on {rows:,} rows by {scheme}.", rows=design.rows, scheme=scheme(design))
    if design.group:
        yield tr(
            "Rows with the same {column} were never split between training and testing ({count:,} groups).",
            column=design.group,
            count=design.group_count,
        )
    if design.time:
        yield tr("Each fold was predicted only from rows with an earlier {column}.", column=design.time)
        yield tr("A lead over the baseline counted only if the model also beat repeating the latest known values.")
    if design.duplicates:
        yield tr("Copies of a row were never split between training and testing.")
    yield inside_folds(results)
    if any(method.tuned for method in _methods(results)):
        yield tr(
            "Penalties were tuned in each fold to the lowest loss in an inner (nested) {folds}-fold validation.",
            folds=design.inner_folds,
        )
    if design.holdout == "split":
        yield tr(
            "In addition, every model was built once without a test set of {count:,} of the rows, and scored on it.",
            count=design.holdout_rows,
        )
    if design.holdout == "file":
        yield tr("The final models were also scored on a separate table (n = {count:,}).", count=design.holdout_rows)


def data_methods(results: Results) -> Iterator[str]:
    data, design = results.data, results.design
    if len(data.columns) == 1:
        yield tr("We predicted “{target}” from one column in {rows:,} rows.", target=data.target, rows=data.rows)
    else:
        yield tr(
            "We predicted “{target}” from {columns:,} candidate columns in {rows:,} rows.",
            target=data.target,
            columns=len(data.columns),
            rows=data.rows,
        )
    yield from data.kind.data_methods(data.y)
    if any(column.categorical for column in data.columns):
        yield tr("Categorical columns entered the linear models as indicator variables.")
    if any(column.missing for column in data.columns):
        yield tr(
            "For the linear models, a missing number was predicted from the other columns where the inner folds showed "
            "a gain, and otherwise replaced by the training mean; a missing category formed its own level; "
            "forests used missing values as they were."
        )
    if design.weight:
        yield tr("Rows were weighted by {column} in fitting and in scoring.", column=design.weight)
    if design.frequency:
        yield tr(
            "Each row was repeated as often as {column} said, and the folds split those cases.", column=design.frequency
        )
    if design.keep:
        yield tr("Every model was made to include {names}.", names=listing(design.keep, len(design.keep)))


def model_methods(results: Results) -> Iterator[str]:
    names = [running(results.label(name)) for name in results.models]
    yield tr("We compared {models} with a baseline that used no columns.", models=listing(names, len(names)))
    if names := [running(results.label(name)) for name in results.yardsticks]:
        yield tr("We also scored {models} on the same folds, for comparison only.", models=listing(names, len(names)))
    if results.skipped:
        names = [running(results.label(name)) for name in results.skipped]
        yield tr("No estimate exists for {models} on these data.", models=listing(names))
    used = _methods(results)
    if any(method.linear for method in used):
        yield str(results.data.kind.linear_models)
    if cited := list(dict.fromkeys(citation for method in used for citation in method.penalty_citations)):
        yield tr("The penalties were those of {papers}.", papers=listing(cited))
    yield from dict.fromkeys(str(statement) for method in used for statement in method.statements)


def inference_methods(results: Results) -> Iterator[str]:
    design, best = results.design, results.models[results.best]
    yield tr(
        "The 95% intervals, and paired t-tests between models on the same folds, used the variance correction of "
        "Nadeau and Bengio (2003) for overlapping training sets; p-values were not adjusted for multiple comparisons."
    )
    yield from results.data.kind.scoring_methods()
    yield tr("Intervals for losses were formed on the log scale.")
    if design.holdout:
        yield tr("Intervals on the test set were obtained by bootstrap.")
    yield from external_methods(results)
    name = running(results.label(results.best))
    if len(results.models) > 1:
        yield tr(
            "The model of lowest {metric} was chosen ({model}), and its scores were corrected for that choice by "
            "bootstrap bias correction with {count:,} resamples (Tsamardinos et al., 2018).",
            metric=running(metric_name(results.metric)),
            model=name,
            count=design.resamples,
        )
    if best.settings:
        yield tr(
            "The model was refitted on all {rows:,} rows, with {settings}.", rows=design.rows, settings=settings(best)
        )


def column_methods(results: Results) -> Iterator[str]:
    if results.importance:
        yield tr("Importance was measured by permuting columns in held-out rows, with near twins permuted together.")
    if results.explained:
        yield results.explained.statement
    yield from effect_methods(results)
    if set(results.shapes.values()) - {"unclear"}:
        yield tr(
            "Directions were read from one regression with a broken line for each key column, and a bootstrap of it."
        )


def software(results: Results) -> Iterator[str]:
    programs = [f"{name} {version}" for name, version in results.versions.items()]
    yield tr(
        "The analysis used {software}, with random seed {seed}.",
        software=listing(programs, len(programs)),
        seed=results.design.seed,
    )
