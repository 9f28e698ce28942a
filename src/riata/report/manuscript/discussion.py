"""The discussion, with the limitations that this study has, and the declarations."""

from __future__ import annotations

from collections.abc import Iterator

from riata.evaluation.formatting import percent
from riata.language import tr
from riata.report.manuscript.draft import Draft, Prompt
from riata.report.manuscript.outcomes import outcome
from riata.report.manuscript.paper import Paper
from riata.report.manuscript.predictors import key_predictors
from riata.report.manuscript.wording import scores_were
from riata.report.names import listing, paragraph
from riata.report.results import Evidence, Results
from riata.report.wording.effects import is_preselected
from riata.report.wording.external import external_cautions, leads_only_in_test

_LEAK = "gives_target_away"


def conclusion(paper: Paper) -> str:
    results, name = paper.results, outcome(paper.results.data).name
    if leads_only_in_test(results):
        return tr(
            "In the test set, {model} predicted {outcome} better than a baseline without predictors, but the "
            "cross-validation was inconclusive, so this needs confirmation.",
            model=paper.model,
            outcome=name,
        )
    if not results.beats_baseline:
        return {
            Evidence.NONE: tr("These models and predictors did not usefully predict {outcome}.", outcome=name),
            Evidence.INCONCLUSIVE: tr(
                "The study was inconclusive: more data are needed to tell whether these predictors can predict "
                "{outcome}.",
                outcome=name,
            ),
            Evidence.DRIFT: tr(
                "The models did not predict {outcome} clearly better than its own recent values did.", outcome=name
            ),
        }[results.evidence]
    found = tr(
        "In internal validation, {model} predicted {outcome} better than a baseline without predictors.",
        model=paper.model,
        outcome=name,
    )
    if any(finding.kind == _LEAK for finding in results.data.findings):
        caveat = tr("This may reflect predictors that disclose the outcome.")
    elif is_preselected(results) and not paper.is_external:
        caveat = tr("The estimates are optimistic, and external validation is needed.")
    elif not paper.is_external:
        caveat = tr("External validation is needed before it is used.")
    elif any(external_cautions(results)):
        caveat = tr("Its performance did not fully carry over to the test set, so it needs revision before use there.")
    else:
        caveat = tr("The test set gave no clear evidence of poorer performance; further validation is warranted.")
    return paragraph([found, caveat])


def write_discussion(draft: Draft, paper: Paper) -> None:
    results = paper.results
    tested = scores_were(paper.main_metrics[:1], own.metrics) if (own := paper.best.holdout) else ""
    draft.heading(tr("Discussion"), 1)
    draft.heading(tr("Principal findings"))
    draft.write(
        tr(
            "We developed {model} to predict {outcome} from {rows:,} observations. In cross-validation, {scores}.",
            model=paper.model,
            outcome=outcome(results.data).name,
            rows=results.data.rows,
            scores=scores_were(paper.main_metrics[:1], paper.scores),
        ),
        tr("In the test set, {scores}.", scores=tested) if tested and paper.is_external else "",
        key_predictors(results)
        if results.beats_baseline
        else tr("Cross-validation did not establish its predictive value."),
        Prompt(tr("Interpret the results beside earlier studies, and consider fairness."), "25"),
        covers="25",
    )
    draft.heading(tr("Limitations"))
    draft.write(
        _of_validation(paper),
        _of_data(results),
        _of_models(paper),
        Prompt(tr("Add the limitations of how the data were sampled and measured."), "26"),
        covers="26",
    )
    draft.heading(tr("Use and further research"))
    draft.write(
        Prompt(tr("Say how poor or unavailable inputs should be handled in use."), "27a"),
        Prompt(tr("Say what users would have to do, and what expertise they would need."), "27b"),
        Prompt(tr("Set out the next steps for research."), "27c"),
    )
    draft.heading(tr("Conclusions"))
    draft.write(conclusion(paper))


def _of_validation(paper: Paper) -> Iterator[str]:
    results = paper.results
    if not paper.is_external:
        yield tr("All estimates of performance came from one dataset, and may not hold in other settings or periods.")
    else:
        yield tr(
            "There was one test set (n = {count:,}), so performance in other settings is unknown.",
            count=results.design.holdout_rows,
        )
    if any(external_cautions(results)):
        yield tr("Accuracy or calibration was clearly poorer in it, which limits the model's transportability.")
    if is_preselected(results):
        yield tr("The candidate predictors had been selected on the same observations, which inflates performance.")
    if results.evidence == Evidence.INCONCLUSIVE:
        yield tr("The estimates were imprecise, so the lack of a clear result is not evidence of no association.")
    if results.evidence == Evidence.DRIFT:
        yield tr("The outcome drifted over time, so an advantage over its average need not come from the predictors.")
    yield tr("Performance was not assessed in subgroups.")


def _of_data(results: Results) -> Iterator[str]:
    data, kinds = results.data, {finding.kind for finding in results.data.findings}
    if leaks := [name for finding in data.findings if finding.kind == _LEAK for name in finding.columns]:
        yield tr(
            "The outcome was almost fully determined by {names}; if such information is unavailable at the time of "
            "prediction, performance is overstated.",
            names=listing(leaks),
        )
    if len(data.columns) > data.rows:
        yield tr("The predictors outnumbered the observations, so another sample could well select different ones.")
    elif "few_events" in kinds:
        yield tr("There were few events for the number of predictors, so another sample could select different ones.")
    if "rare_class" in kinds:
        yield tr("The smallest class had few observations, so its estimates are imprecise.")
    if missing := sum(column.missing for column in data.columns):
        yield tr(
            "Of all predictor values, {share} were missing; the prediction models did not use multiple imputation, and "
            "may not carry over to data in which values are missing for other reasons.",
            share=percent(missing / data.rows / len(data.columns), 1),
        )
    yield outcome(data).limitation


def _of_models(paper: Paper) -> Iterator[str]:
    results = paper.results
    if not results.beats_baseline:
        yield tr("Models of other kinds, or other predictors, might perform better.")
        return
    if paper.best.validated.agreement and paper.best.validated.agreement.is_tilted:
        yield tr(
            "The cross-validated calibration slope differed clearly from 1, so predictions may need recalibration."
        )
    if better := [
        results.label(n) for n, own in results.yardsticks.items() if own.versus_best and own.versus_best.high < 0
    ]:
        yield tr("A comparator performed significantly better than the selected model: {names}.", names=listing(better))
    if results.collinearity is not None and results.collinearity.severity in ("severe", "exact"):
        yield tr("The predictors were strongly collinear, so their separate contributions are hard to tell apart.")
    if twinned := [own.name for own in results.ranking if own.twins and own.name in results.key_columns]:
        yield tr(
            "Other predictors correlated beyond 0.9 with {names}, and could have served as well.",
            names=listing(twinned),
        )
    if results.refit and results.refit.fitted and results.refit.fitted.check.overall.p_value < 0.05:
        yield tr("Proportional hazards were rejected, so each hazard ratio is an average over the follow-up.")
    yield tr("The associations describe prediction, and should not be read as causal effects.")


def write_declarations(draft: Draft) -> None:
    draft.heading(tr("Declarations"), 1)
    for prompt in (
        Prompt(tr("Name the ethics committee that approved the study, and describe consent or its waiver."), "17"),
        Prompt(tr("Name the funders, and their role."), "18a"),
        Prompt(tr("Declare each author's competing interests."), "18b"),
        Prompt(tr("Say where the protocol is, or that there was none."), "18c"),
        Prompt(tr("Give the registry and number, or say that the study was not registered."), "18d"),
        Prompt(tr("Say whether and how the data can be obtained."), "18e"),
        Prompt(tr("Give the riata command or script that you ran."), "18f"),
        Prompt(tr("Say how patients or the public were involved, or that they were not."), "19"),
    ):
        draft.write(prompt, style="Abstract")
