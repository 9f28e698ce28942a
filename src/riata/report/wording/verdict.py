"""A study in plain words: which columns matter, how well they predict, and how sure that is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from riata.language import tr
from riata.report.names import listing, metric_name, running, the_model, written
from riata.report.results import Evidence, Finding, Results
from riata.report.wording.cutoffs import cutoff_result, cutoff_tiles
from riata.report.wording.effects import small_model
from riata.report.wording.external import external_cautions, external_certainty, external_result
from riata.report.wording.yardsticks import against_yardsticks


@dataclass(frozen=True)
class Verdict:
    """Sentences in the current language. `scores` are (name, value, interval), and `brief` suits a terminal."""

    headline: str
    scores: list[tuple[str, str, str]]
    columns: list[str]
    performance: list[str]
    certainty: list[str]
    cautions: list[str]
    brief: list[str]


def verdict(results: Results) -> Verdict:
    cautions = list(_cautions(results))
    headline = _headline(results, doubted=bool(cautions))
    columns = list(_columns(results))
    scores = [(key, *written(key, results.headline[key])) for key in results.data.kind.layout.verdict]
    figures = [tr("{name} {value} ({range})", name=running(metric_name(key)), value=a, range=b) for key, a, b in scores]
    summary = tr(
        "Best model: {model}. On new rows, with 95% intervals: {scores}.",
        model=_name(results, results.best),
        scores=figures,
    )
    return Verdict(
        headline=headline,
        scores=[(results.data.kind.tile_name(key) or metric_name(key), value, likely) for key, value, likely in scores]
        + cutoff_tiles(results),
        columns=columns,
        performance=list(_performance(results)),
        certainty=list(_certainty(results)),
        cautions=cautions,
        brief=[
            headline,
            summary,
            columns[0],
            *small_model(results),
            *against_yardsticks(results),
            *cutoff_result(results),
            *external_result(results),
        ],
    )


def _name(results: Results, model: str) -> str:
    return running(results.label(model))


def _cautions(results: Results) -> Iterator[str]:
    yield from (str(finding.message) for finding in results.data.findings if finding.warning)
    yield from external_cautions(results)


def no_lead(evidence: Evidence, target: str) -> str:
    """The headline of any command whose model does not beat a guess."""
    if evidence == Evidence.DRIFT:
        return tr("No model predicts “{target}” clearly better than repeating its last known value.", target=target)
    if evidence == Evidence.INCONCLUSIVE:
        return tr(
            "No model predicts “{target}” clearly better than a guess, but the rows are too few to rule that out: the "
            "study is inconclusive.",
            target=target,
        )
    return tr("No model predicts “{target}” clearly better than a guess that uses no columns.", target=target)


def cancel_out(first: str, second: str) -> str:
    return tr(
        "{first} and {second} are closely linked and largely cancel each other in the model, so neither has an effect "
        "or a direction of its own.",
        first=first,
        second=second,
    )


def other_designs(findings: Iterable[Finding]) -> list[str]:
    """Both figures, where the rows could have been validated in another way. A caution is shown as one."""
    return [str(finding.message) for finding in findings if finding.kind == "other_design" and not finding.warning]


def _headline(results: Results, doubted: bool) -> str:
    target = results.data.target
    if not results.beats_baseline:
        return no_lead(results.evidence, target)
    if doubted:
        return tr("The columns seem to predict “{target}”, but read the cautions first.", target=target)
    sentences = (
        tr("The columns predict “{target}” better than guessing, but only weakly.", target=target),
        tr("The columns predict “{target}” moderately well.", target=target),
        tr("The columns predict “{target}” well.", target=target),
        tr("The columns predict “{target}” very well.", target=target),
    )
    kind = results.data.kind
    return sentences[sum(kind.skill(results.headline) >= grade for grade in kind.grades)]


def _columns(results: Results) -> Iterator[str]:
    names = results.key_columns
    if not results.beats_baseline:
        if results.evidence == Evidence.INCONCLUSIVE:
            yield tr("These rows are too few to tell which columns matter, if any do.")
        else:
            yield tr("No column can be said to matter.")
        yield tr("Any that the models picked may have been picked by chance.")
        return
    if not names:
        yield tr("The columns help together, but no single one stands out dependably.")
        return
    pairs = {
        name: tr("{first} (together with {second})", first=pair[0], second=pair[1])
        for pair in results.cancelling
        for name in pair
    }
    named = list(dict.fromkeys(pairs.get(name, name) for name in names))
    if len(named) == 1 and not pairs:
        yield tr("The column that matters most is {name}.", name=names[0])
    else:
        yield tr("The columns that matter most are {names}.", names=listing(named))
    kind, ranked = (
        results.data.kind,
        [column for column in results.ranking if column.name in names and column.name not in pairs],
    )
    for shape in ("rising", "falling"):
        if moving := [name for name in names if results.shapes[name] == shape]:
            yield kind.direction(
                tr("any of these") if len(moving) == len(names) > 1 else listing(moving), shape == "rising"
            )
    yield from (
        kind.turn(name, shape == "peak") for name, shape in results.shapes.items() if shape in ("peak", "valley")
    )
    yield from (cancel_out(*pair) for pair in results.cancelling)
    if twinned := next((column for column in ranked if column.twins), None):
        yield tr(
            "A near twin could stand in for a column: {twin} carries much the same information as {name}.",
            twin=twinned.twins[0],
            name=twinned.name,
        )
    yield tr("These are associations, and need not be causes.")


def _performance(results: Results) -> Iterator[str]:
    scores, guess, data = results.headline, results.baseline.validated.metrics, results.data
    best = the_model(results.label(results.best))
    if len(results.models) > 1:
        yield tr("Of the {count} tried, {model} did best.", count=len(results.models), model=best)
    else:
        yield tr("Only {model} was tried.", model=best)
    used, total = len(results.models[results.best].selected), len(data.columns)
    if results.beats_baseline and total > 1:
        yield (
            tr("It uses {count:,} of the {total:,} columns.", count=used, total=total)
            if used < total
            else tr("It uses all {total:,} columns.", total=total)
        )
    shown, guessed = ({key: written(key, score)[0] for key, score in own.items()} for own in (scores, guess))
    yield data.kind.against_baseline(shown, guessed)
    if results.beats_baseline:
        yield from data.kind.strengths(scores, shown, results.models[results.best].validated)
    yield from cutoff_result(results)
    yield from small_model(results)
    yield from against_yardsticks(results)


def _certainty(results: Results) -> Iterator[str]:
    design = results.design
    metric = results.data.kind.layout.plain
    yield results.data.kind.expectation(written(metric, results.headline[metric])[1])
    yield from other_designs(results.data.findings)
    if results.evidence == Evidence.INCONCLUSIVE:
        yield tr(
            "Any lead over guessing is small enough to be luck. A real link may still exist, and show with more rows."
        )
    if results.evidence == Evidence.NONE:
        yield tr("The rows are enough to say that these models could gain little or nothing on guessing.")
    if results.evidence == Evidence.DRIFT:
        yield tr(
            "The target drifts, so a model can beat its overall average without learning anything from the columns."
        )
    if not results.beats_baseline:
        return
    if len(results.models) > 1:
        yield tr("The scores already allow for the luck of picking the best of several models.")
    if results.as_good:
        count, others = len(results.as_good), len(results.models) - 1
        rivals = listing([_name(results, model) for model in results.as_good])
        rivals = tr("{count} of the other {total} models", count=count, total=others) if count > 3 else rivals
        rivals = tr("the other models") if count == others > 1 else rivals
        yield tr("The best model's lead over {models} could be chance.", models=rivals)
    yield from external_certainty(results)
    if design.holdout != "file":
        yield tr("It has not been tried on data from another source, where it may do worse.")
