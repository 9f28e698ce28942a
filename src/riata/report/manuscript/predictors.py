"""The results: which predictors mattered, and the model that a reader could use."""

from __future__ import annotations

from collections.abc import Iterator

from riata.evaluation.formatting import alike, interval, percent
from riata.language import Message, tr
from riata.report.manuscript.draft import Draft, Part, Prompt, Table, cite
from riata.report.manuscript.outcomes import outcome
from riata.report.manuscript.paper import Paper
from riata.report.manuscript.wording import all_of, joined, measure, scores_were, with_interval
from riata.report.names import listing, model_file, paragraph, running, term_title, the_model
from riata.report.results import Equation, Results
from riata.report.sections.columns import LEADING
from riata.report.sections.equation import CLASSES, ROWS, exact, fill_cell, scales

_COURSES = {
    "rising": Message("increased with {names}"),
    "falling": Message("decreased with {names}"),
    "peak": Message("was highest at intermediate values of {names}"),
    "valley": Message("was lowest at intermediate values of {names}"),
}


def key_predictors(results: Results) -> str:
    if not (names := results.key_columns):
        return tr("No single predictor was consistently important.")
    if len(names) == 1:
        return tr("The most important predictor was {name}.", name=names[0])
    return tr("The most important predictors were {names}.", names=all_of(names))


def write_predictors(draft: Draft, paper: Paper) -> None:
    results = paper.results
    draft.heading(tr("Importance of the predictors"))
    if not results.beats_baseline:
        draft.write(tr("As no model was shown to predict the outcome, no ranking of the predictors is reported."))
        return
    metric = running(measure(results.metric))
    legend = [
        tr(
            "Points are the increase in {metric} when a predictor was permuted in held-out observations, and lines are "
            "95% confidence intervals.",
            metric=metric,
        ),
        tr("Only the leading predictors are shown.") * (len(results.importance) > LEADING),
        tr("A number in brackets counts the related predictors that were permuted with it.")
        * any(len(own.columns) > 1 for own in results.importance[:LEADING]),
    ]
    figure = paper.figure("importance", tr("Permutation importance in {model}.", model=paper.model), paragraph(legend))
    draft.write(cite(key_predictors(results), figure), _strongest(results), _directions(paper), _stability(results))


def _strongest(results: Results) -> Iterator[str]:
    if not (results.key_columns and results.importance):
        return
    first = results.importance[0]
    yield tr(
        "Permuting {names} increased the {metric} by {value}.",
        names=listing(first.columns, 4),
        metric=running(measure(results.metric)),
        value=with_interval(alike(first.loss)[0], interval(first.loss)),
    )


def _directions(paper: Paper) -> Iterator[Part]:
    results, found = paper.results, paper.results.explained
    clauses = [
        tr(course.template, names=all_of(names))
        for shape, course in _COURSES.items()
        if (names := [name for name, own in results.shapes.items() if own == shape])
    ]
    if clauses:
        yield tr(
            "In a piecewise linear regression, {quantity} {course}.",
            quantity=outcome(results.data).quantity,
            course=joined(clauses),
        )
    for first, second in results.cancelling:
        yield tr(
            "The contributions of {first} and {second}, which were closely related, largely cancelled, so no direction "
            "is given for either.",
            first=first,
            second=second,
        )
    if found is None:
        return
    note = tr("Each point is one observation's Shapley value, on the scale of {scale}.", scale=found.words)
    caption = tr("Contributions of the leading predictors in {model}.", model=paper.model)
    shapes = paper.figure("shapes", caption, note)
    swarm = paper.figure("shapley-beeswarm", tr("Shapley values in {model}.", model=paper.model), note, True)
    bars = paper.figure("shapley-bars", tr("Mean absolute Shapley values in {model}.", model=paper.model), "", True)
    leader = found.mean_absolute.index[0]
    yield cite(
        tr("In the final fit, {name} had the largest mean absolute Shapley value.", name=leader), shapes, swarm or bars
    )


def _stability(results: Results) -> Iterator[str]:
    if not results.selector or not (model := results.models[results.selector]).selected:
        return
    values = {"model": the_model(results.label(model.name)), "count": len(model.selected)}
    shares = [model.frequency.get(name, 0) for name in model.selected]
    if min(shares) == 1:
        yield tr("Every predictor retained by {model} was also selected in every training fold.", **values)
    elif len(shares) > 1:
        yield tr(
            "Of the {count:,} predictors retained by {model}, {stable:,} had also been selected in at least {share} "
            "of the training folds.",
            share=percent(0.8),
            stable=sum(share >= 0.8 for share in shares),
            **values,
        )


def write_final_model(draft: Draft, paper: Paper) -> None:
    results, equation = paper.results, paper.results.equation
    draft.heading(tr("Final model"))
    if not results.beats_baseline:
        draft.write(tr("No model is proposed for use."), covers="22")
        return
    used, total = len(paper.best.selected), len(results.data.columns)
    values = {"model": paper.model, "rows": results.design.rows, "count": used, "total": total}
    sentences: list[Part] = [
        tr("Refitted to all {rows:,} observations, {model} used {count:,} of the {total:,} predictors.", **values)
        if used < total
        else tr("Refitted to all {rows:,} observations, {model} used every predictor.", **values)
    ]
    if results.additive and results.additive.model == results.best:
        sentences.extend(_curves(paper))
    draft.write(sentences, covers="21 22")
    if equation:
        draft.write(_introduction(paper, equation))
        link = results.data.kind.link(equation.baseline)
        score = tr("{score} = intercept + Σ coefficient × term", score=link.score)
        for line in (link.score if results.data.kind.outputs > 1 else score, *link.formulas):
            draft.write(line, style="Equation")
    files = dict.fromkeys(
        ["model.riata", *([model_file(equation.model)] if equation and equation.model != results.best else [])]
    )
    draft.write(
        _nomogram(paper),
        Prompt(tr("Say where readers can get the model ({files}), and on what terms.", files=list(files)), "22"),
    )


def _curves(paper: Paper) -> Iterator[Part]:
    fit = paper.results.additive
    if fit and (bending := [curve.column for curve in fit.curves if curve.bends]):
        legend = tr("Each panel shows one predictor's contribution to the linear predictor, centred on its mean.")
        figure = paper.figure("curves", tr("Fitted terms of {model}.", model=paper.model), legend)
        yield cite(tr("It fitted a smooth curve for {names}.", names=listing(bending)), figure)


def _introduction(paper: Paper, equation: Equation) -> Iterator[Part]:
    results, table = paper.results, _coefficients(paper, equation)
    if equation.model != results.best:
        yield tr(
            "For calculation by hand we also report {model}, for which {scores} in cross-validation.",
            model=the_model(results.label(equation.model)),
            scores=scores_were(paper.main_metrics[:1], results.models[equation.model].validated.metrics),
        )
    yield cite(tr("Its predictions follow from its coefficients by the equations below."), table)


def _coefficients(paper: Paper, equation: Equation) -> Table:
    results, data = paper.results, paper.results.data
    plain, terms = results.plain_models.get(equation.model), equation.terms[:ROWS]
    titles = data.classes[:CLASSES] if data.kind.outputs > 1 else [tr("Coefficient")]
    header = [tr("Term"), *titles, tr("If missing")]
    rows = [[tr("Intercept"), *(exact(value).text for value in equation.intercepts[:CLASSES]), ""]]
    rows += [
        [
            data.units.title(term.column) if term.level is None else term_title(term.column, term.level),
            *(exact(value).text for value in term.coefficients[:CLASSES]),
            fill_cell(plain, term.name).text,
        ]
        for term in terms
    ]
    notes = [
        tr("Coefficients are per unit of each predictor."),
        tr("They were penalised, so they have no conventional standard errors.")
        * results.methods[equation.model].shrinks,
        tr("A term in square brackets is 1 when it is true, and otherwise 0.")
        * any(t.level is not None for t in terms),
        tr("The formulas for missing values are part of the saved model.")
        * any(row[-1] == tr("by formula") for row in rows),
        *scales(data.units, [term.column for term in terms]),
        tr("The saved model limits extreme values of {names}.", names=listing(list(equation.limits)))
        * bool(equation.limits),
        tr("This table is incomplete: the whole of it is the file tables/coefficients.csv.")
        * (len(terms) < len(equation.terms) or len(equation.intercepts) > CLASSES),
    ]
    kept = len(header) - (plain is None)
    caption = tr("Coefficients of {model}.", model=the_model(results.label(equation.model)))
    return Table(caption, paragraph(notes), header=header[:kept], rows=[row[:kept] for row in rows], supplementary=True)


def _nomogram(paper: Paper) -> Part:
    results = paper.results
    drawn = (
        {"additive-nomogram": results.additive} if results.additive and results.additive.model == results.best else {}
    )
    for name, fit in {**drawn, "nomogram": results.equation}.items():
        if fit and fit.nomogram and name in paper.page.figures:
            model = the_model(results.label(fit.nomogram.model))
            legend = tr(
                "Each predictor's value is given the points directly above it on the top scale. The prediction lies "
                "directly below their sum on the scale of total points."
            )
            if len({axis.name for axis in fit.nomogram.axes}) < len(fit.nomogram.axes):
                legend = paragraph(
                    [legend, tr("Of a predictor's several scales, the one that holds its value is used.")]
                )
            figure = paper.figure(name, tr("Nomogram of {model}.", model=model), legend)
            if fit.nomogram.model == results.best:
                return cite(tr("A nomogram presents {model}.", model=model), figure)
            other = tr("A nomogram presents {model}, whose predictions differ from the selected model's.", model=model)
            return cite(other, figure)
    return ""
