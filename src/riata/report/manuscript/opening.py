"""The title page, the abstract, the introduction and the methods."""

from __future__ import annotations

from riata.language import tr
from riata.report.manuscript.discussion import conclusion
from riata.report.manuscript.draft import Draft, Lead, Prompt
from riata.report.manuscript.outcomes import outcome
from riata.report.manuscript.paper import Paper
from riata.report.manuscript.performance import against_baseline
from riata.report.manuscript.predictors import key_predictors
from riata.report.manuscript.wording import all_of, in_full, scores_were
from riata.report.names import paragraph, running
from riata.report.wording import methods
from riata.report.wording.verdict import verdict


def title(paper: Paper) -> str:
    name = outcome(paper.results.data).name
    if paper.is_external:
        return tr("Development and validation of a prediction model for {outcome}", outcome=name)
    return tr("Development and internal validation of a prediction model for {outcome}", outcome=name)


def write_title(draft: Draft, paper: Paper) -> None:
    draft.write(title(paper), Prompt(tr("name the target population"), "1"), covers="1", style="Title")
    draft.write(Prompt(tr("Authors, affiliations and corresponding author")), style="Author")
    guide = tr(
        "This is a draft. Replace or delete everything that is shaded, as this note is. The item numbers are those of "
        "the TRIPOD+AI checklist at the end, which was made for health research: skip what does not apply."
    )
    draft.write(Prompt(guide), style="Abstract")
    for caution in verdict(paper.results).cautions:
        draft.write(Prompt(tr("Look into this before you submit: {caution}", caution=caution)), style="Abstract")


def _aim(paper: Paper) -> str:
    name = outcome(paper.results.data).name
    if paper.is_external:
        return tr(
            "We aimed to develop a model to predict {outcome}, and to validate it on separate data.", outcome=name
        )
    return tr("We aimed to develop and internally validate a model to predict {outcome}.", outcome=name)


def write_abstract(draft: Draft, paper: Paper) -> None:
    results, data, design = paper.results, paper.results.data, paper.results.design
    draft.heading(tr("Abstract"), 1)
    background = Prompt(tr("Say why this prediction matters, and give the data source, setting and dates."), "2")
    draft.write(Lead(tr("Background")), background, _aim(paper), covers="2", style="Abstract")
    models, scheme = all_of(running(results.label(name)) for name in results.models), methods.scheme(design)
    draft.write(
        Lead(tr("Design and methods")),
        tr(
            "We analysed {rows:,} observations of {count:,} candidate predictors.",
            rows=data.rows,
            count=len(data.columns),
        )
        if len(data.columns) > 1
        else tr("We analysed {rows:,} observations of one predictor.", rows=data.rows),
        tr("We compared {models} models by {scheme}.", models=models, scheme=scheme)
        if len(results.models) > 1
        else tr("We evaluated {model} by {scheme}.", model=paper.model, scheme=scheme),
        tr("Performance was summarised by the {metric}.", metric=in_full(data.kind.metrics.skill)),
        style="Abstract",
    )
    scores = scores_were(paper.main_metrics, paper.scores)
    tested = (
        scores_were([paper.main_metrics[0], "calibration_slope"], own.metrics) if (own := paper.best.holdout) else ""
    )
    draft.write(
        Lead(tr("Results")),
        outcome(data).summary[0],
        tr("For {model}, which performed best, {scores}.", model=paper.model, scores=scores)
        if len(results.models) > 1
        else tr("For {model}, {scores}.", model=paper.model, scores=scores),
        tr("In a separate test set (n = {count:,}), {scores}.", count=design.holdout_rows, scores=tested)
        if tested and paper.is_external
        else "",
        key_predictors(results) if results.beats_baseline else against_baseline(results),
        style="Abstract",
    )
    draft.write(Lead(tr("Conclusions")), conclusion(paper), style="Abstract")
    draft.write(Lead(tr("Keywords")), Prompt(tr("Three to six keywords")), style="Abstract")


def write_introduction(draft: Draft, paper: Paper) -> None:
    draft.heading(tr("Introduction"), 1, new_page=True)
    draft.write(
        Prompt(tr("Describe the problem, and why existing models are not enough."), "3a"),
        Prompt(tr("Say whom the model is for, who would use it, and for which decision."), "3b"),
        Prompt(tr("Mention known inequalities between social or demographic groups."), "3c"),
    )
    draft.write(_aim(paper), covers="4")


def write_methods(draft: Draft, paper: Paper) -> None:
    results, described = paper.results, outcome(paper.results.data)
    draft.heading(tr("Materials and methods"), 1)
    _source(draft, paper)

    draft.heading(tr("Outcome and predictors"))
    draft.write(
        methods.data_methods(results),
        "" if _missing(paper) else tr("No predictor value was missing in the development data."),
        Prompt(tr("Say why values were missing."), "11") if _missing(paper) else "",
        covers="8a 11 12b",
    )
    draft.write(
        Prompt(tr("Define the outcome, with its units, and say how and when it was assessed."), "8a"),
        Prompt(tr("If the outcome needed judgement, say who judged it."), "8b"),
        Prompt(tr("Say whether it was assessed blind to the predictors."), "8c"),
        Prompt(tr("Say how the candidate predictors were chosen."), "9a"),
        Prompt(tr("Define each predictor, and say how and when it was measured."), "9b"),
        Prompt(tr("If a predictor needed judgement, say who judged it."), "9c"),
    )

    draft.heading(tr("Model development"))
    draft.write(
        methods.model_methods(results),
        tr("Each model predicted {output}.", output=described.output),
        described.method,
        covers="12b 12c 15" + " 13" * bool(described.method),
    )

    draft.heading(tr("Validation"))
    draft.write(
        methods.splitting(results),
        tr("They were not updated or recalibrated for it.") * paper.is_external,
        Prompt(tr("Say how the test data differ in source, setting, dates, eligibility and definitions."), "16")
        if paper.is_external
        else "",
        covers="12a 12c" + " 12f 12g 24" * paper.is_external,
    )

    draft.heading(tr("Statistical analysis"))
    measures = all_of(map(in_full, dict.fromkeys([*paper.main_metrics, *results.data.kind.layout.verdict])))
    draft.write(
        tr("The main measures of performance were the {measures}.", measures=measures),
        methods.inference_methods(results),
        covers="12e" + " 15" * bool(results.data.classes),
    )
    draft.write(methods.column_methods(results))
    draft.write(
        Prompt(tr("Say why the cut-off suits the intended use."), "15") if results.cutoffs else "",
        Prompt(tr("Differences between centres or clusters were not examined. Add any such analysis."), "12d"),
        Prompt(tr("Fairness across groups was not examined. Add any such analysis, or say why not."), "14"),
    )
    draft.write(methods.software(results), tr("The report follows the TRIPOD+AI statement (Collins et al., 2024)."))


def _missing(paper: Paper) -> bool:
    return any(column.missing for column in paper.results.data.columns)


def _source(draft: Draft, paper: Paper) -> None:
    data = paper.results.data
    draft.heading(tr("Data source and participants"))
    draft.write(
        map(str, paper.results.about),
        Prompt(tr("Describe the source of the data, and how representative it is."), "5a"),
        Prompt(tr("Give the dates of collection and of any follow-up."), "5b"),
        Prompt(tr("Describe the setting, and the number and location of centres."), "6a"),
        Prompt(tr("Give the eligibility criteria."), "6b"),
        Prompt(tr("Describe any treatments received."), "6c"),
        Prompt(tr("Say how the sample size was decided, and why it is enough."), "10"),
    )
    notes = paragraph([*data.notes, *(finding.message for finding in data.findings if not finding.warning)])
    draft.write(
        tr(
            "Before modelling, the data were screened for identifiers, duplicate records, constant variables, and "
            "variables that disclosed the outcome."
        ),
        Prompt(tr("Describe any cleaning and exclusions."), "7"),
        Prompt(tr("riata noted the following. {notes}", notes=notes)) if notes else "",
        covers="7",
    )
