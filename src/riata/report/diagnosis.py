"""A diagnosis as a section of the study's report, and as a page of its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from markupsafe import Markup

from riata.diagnostics import Comparison, Diagnosis
from riata.diagnostics.advice import advise_on_columns
from riata.diagnostics.findings import HIGH_CONDITION_INDEX, HIGH_VIF, OFTEN_FLIPS, TWIN_CORRELATION
from riata.evaluation import formatting
from riata.language import Message, tr
from riata.plots import collinearity as plots
from riata.plots.paths import plot_path
from riata.report.names import listing, paragraph, term_name
from riata.report.page import Cell, Page
from riata.tables.names import some
from riata.terms.terms import worded

MOST_BARS = 15
SLIGHT_VIF, SLIGHT_CORRELATION = 2, 0.3  # a figure of nothing higher would be blank
MOST_COMPARED = 15


@dataclass(frozen=True)
class TableDiagnosis:
    """A diagnosis, with where its table came from."""

    diagnosis: Diagnosis
    source: str  # the file's name; empty for a data frame
    target: str | None
    notes: list[Message]  # how the table was read or made
    truth: dict[str, float] = field(default_factory=dict)  # the true coefficients of a simulation


def diagnosis_section(page: Page, diagnosis: Diagnosis) -> Markup:
    """The inside of the study's section on collinearity. It recommends no model: the study compares those itself."""
    advice = list(map(worded, advise_on_columns(diagnosis)))
    return page.render("diagnosis_section.html", diagnosis=diagnosis, advice=advice, parts=Structure(page, diagnosis))


def diagnosis_page(page: Page, found: TableDiagnosis) -> Markup:
    diagnosis, comparison = found.diagnosis, found.diagnosis.comparison
    fits = comparison and Fits(page, comparison, found.truth)
    return page.render("diagnosis.html", found=found, diagnosis=diagnosis, parts=Structure(page, diagnosis), fits=fits)


def _remark(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def _flagged(value: float | None, text: str, high: bool) -> Cell:
    return Cell(value, text, tone="warning" if high else "")


@dataclass(frozen=True)
class Structure:
    """The figures and tables that need no target. Each is empty where there is nothing to show."""

    page: Page
    diagnosis: Diagnosis

    def tiles(self) -> list[tuple[str, str, str]]:
        diagnosis, vif = self.diagnosis, self.diagnosis.highest_vifs(2)
        tiles = []
        if len(vif):
            tiles += [
                (tr("Highest variance inflation (VIF)"), formatting.number(vif.iloc[0]), some(vif.index)[0]),
                (
                    tr("Condition number"),
                    formatting.number(diagnosis.condition_number),
                    tr("above 1,000 is severe"),
                ),
            ]
        if diagnosis.rank is not None:
            tiles.append(
                (tr("Independent terms (rank)"), f"{diagnosis.rank:,}", tr("of {terms:,}", terms=diagnosis.terms))
            )
        return [*tiles, (tr("Clusters of near twins"), f"{len(diagnosis.clusters):,}", tr("correlation beyond 0.9"))]

    def heatmap(self) -> Markup:
        shown, correlation = self.diagnosis.shown, self.diagnosis.correlation
        if len(shown) < 2:
            return Markup()
        rows = [
            [term_name(name), *row]
            for name, row in zip(correlation.index, correlation.to_numpy().tolist(), strict=True)
        ]
        self.page.sheet("collinearity-correlations", [tr("Column"), *map(term_name, correlation.columns)], rows)
        if not (abs(np.triu(correlation.loc[shown, shown], 1)) >= SLIGHT_CORRELATION).any():
            return _remark(tr("No two columns correlate at {limit} or beyond.", limit=SLIGHT_CORRELATION))
        note = tr("Orange columns rise together, and blue ones move in opposite directions. Like is put beside like.")
        if len(shown) < self.diagnosis.terms:
            note += " " + tr(
                "Of {total:,} columns and levels, {count} from the largest clusters and closest pairs are shown.",
                count=len(shown),
                total=self.diagnosis.terms,
            )
        figure = plots.plot_correlation(correlation.loc[shown, shown], list(map(worded, shown)))
        return self.page.figure("collinearity-heatmap", figure, tr("Correlations between the columns"), note)

    def strongest(self) -> Markup:
        strongest = self.diagnosis.strongest
        header = [tr("Column"), tr("Closest partner"), tr("Correlation")]
        self.page.sheet("collinearity-partners", header, strongest.itertuples())
        return self.page.figure(
            "collinearity-partners",
            plots.plot_strongest(strongest["correlation"], TWIN_CORRELATION),
            tr("Each column and its closest partner"),
            tr("All columns are counted. Those in orange have a near twin."),
        )

    def spectrum(self) -> Markup:
        values = self.diagnosis.eigenvalues
        if not len(values):
            return Markup()
        self.page.sheet("collinearity-eigenvalues", [tr("Direction"), tr("Eigenvalue")], enumerate(values.tolist(), 1))
        return self.page.figure(
            "collinearity-eigenvalues",
            plots.plot_eigenvalues(values),
            tr("Eigenvalues of the correlation matrix"),
            tr("The sooner the curve nears 100%, the fewer separate things the columns measure."),
        )

    def clusters(self) -> Markup:
        clusters = self.diagnosis.clusters
        if not clusters:
            return Markup()

        def rows(named: Callable[[list[str]], object]) -> list[list[object]]:
            return [
                [
                    tr("{names}", names=named(own.terms)),
                    len(own.terms),
                    Cell(own.weakest, formatting.fixed(own.weakest)),
                ]
                for own in clusters
            ]

        name, header = "collinearity-clusters", [tr("Columns"), tr("Size"), tr("Weakest correlation")]
        note = tr("Each column correlates with the first of its cluster at 0.9 or beyond, in either direction.")
        shown = rows(lambda terms: some(map(worded, terms), 12))
        table = self.page.table(name, header, shown, tr("Clusters of near twins"), note, 40)
        self.page.sheet(name, header, rows(list))
        return table

    def vifs(self) -> Markup:
        diagnosis = self.diagnosis
        vifs = diagnosis.highest_vifs(len(diagnosis.vif))
        if vifs.empty:
            return Markup()
        table = pd.concat([diagnosis.vif, diagnosis.degrees_of_freedom, diagnosis.adjusted_vif], axis=1)
        self.page.sheet("collinearity-vif", [tr("Column"), "VIF", tr("Terms"), tr("VIF per term")], table.itertuples())
        infinite, highest = vifs.index[np.isinf(vifs)].tolist(), vifs[np.isfinite(vifs)].head(MOST_BARS)
        exact = tr("The others determine these exactly, so their VIF is infinite: {names}.", names=listing(infinite))
        remark = _remark(exact) if infinite else Markup()
        if not (highest > SLIGHT_VIF).any():
            return remark or _remark(tr("No column's variance inflation (VIF) is above {limit}.", limit=SLIGHT_VIF))
        notes = [
            tr(
                "The VIF is 1/(1 − R²) of a column regressed on the others: how many times the overlap multiplies the "
                "variance of its coefficient. The dashed line is the usual limit of 10."
            )
        ]
        if diagnosis.degrees_of_freedom.max() > 1:
            notes.append(tr("A categorical column has one figure for all its levels, on the same scale."))
        if len(highest) < diagnosis.vif.count():
            notes.append(tr("All are in tables/{name}.csv.", name="collinearity-vif"))
        figure = plots.plot_vif(highest, list(highest.index), HIGH_VIF)
        return remark + self.page.figure("collinearity-vif", figure, tr("Variance inflation"), paragraph(notes))

    def equations(self) -> Markup:
        rows = [
            [
                Cell(equation.equation(), worded(equation.equation(8))),
                Cell(1 - equation.unexplained, tr("exact") if equation.exact else _nearly_one(equation.unexplained)),
            ]
            for equation in self.diagnosis.equations
        ]
        note = tr(
            "In the columns' own units. R² is the share of the left side's variance that the right side explains."
        )
        header, caption = [tr("Equation"), "R²"], tr("Dependencies")
        return self.page.table("collinearity-dependencies", header, rows, caption, note) if rows else Markup()

    def condition_indices(self) -> Markup:
        indices, proportions = self.diagnosis.condition_indices, self.diagnosis.variance_proportions
        if not len(indices):
            return Markup()
        names, shares = [tr("(intercept)"), *map(worded, proportions.columns[1:])], proportions.to_numpy()
        rows = np.column_stack([indices, shares]).tolist()
        self.page.sheet("collinearity-condition-indices", [tr("Condition index"), *names], rows)

        def involved(row: np.ndarray) -> str:
            terms = [term for term in np.argsort(-row.round(2), kind="stable") if row[term] > 0.5]
            return tr("{names}", names=some(f"{names[term]} ({row[term]:.2f})" for term in terms)) or formatting.MISSING

        # How exact dependencies share the variance is arbitrary, so they get one row between them.
        exact, finite = np.isinf(indices), np.flatnonzero(np.isfinite(indices))
        shown = [(np.inf, shares[exact].sum(axis=0))] * bool(exact.any())
        shown += [(indices[row], shares[row]) for row in finite[::-1][:6]]
        return self.page.table(
            None,
            [tr("Condition index"), tr("Terms involved (share of their variance)")],
            [
                [_flagged(None, formatting.number(index), index > HIGH_CONDITION_INDEX), involved(row)]
                for index, row in shown
            ],
            tr("Belsley's largest condition indices"),
            tr("All are in tables/{name}.csv.", name="collinearity-condition-indices"),
        )


def _nearly_one(unexplained: float) -> str:
    """R², with enough decimals to differ from 1."""
    return formatting.fixed(1 - unexplained, int(np.clip(1 - np.floor(np.log10(unexplained)), 3, 15)))


@dataclass(frozen=True)
class Fits:
    """The figures and tables of least squares beside ridge."""

    page: Page
    comparison: Comparison
    truth: dict[str, float]

    @property
    def models(self) -> dict[str, str]:
        ridge = {"ridge": tr("Ridge")}
        return {"least_squares": tr("Least squares")} | ridge if self.comparison.has_least_squares else ridge

    def coefficients(self) -> Markup:
        table, models = self.comparison.coefficients, self.models
        leading = self.comparison.leading(20).rename(worded)
        self.page.sheet(
            "collinearity-coefficients",
            [tr("Column"), *self._titles().values()],
            table[list(self._titles())].itertuples(),
        )
        header = [tr("Column"), *[tr("Class")] * ("class" in table), *[tr("True weight")] * bool(self.truth)]
        header += [title for name in models.values() for title in (name, tr("Sign flips"))]
        rows = []
        for name, row in leading.iterrows():
            cells = [name, *([row["class"]] if "class" in row else []), *([self.truth[name]] if self.truth else [])]
            for model in models:
                error, flips = row[f"{model}_se"], row[f"{model}_flips"]
                cells.append(
                    Cell(
                        row[model],
                        formatting.number(row[model]),
                        "" if np.isnan(error) else f"± {formatting.number(error)}",
                    )
                )
                cells.append(_flagged(flips, formatting.percent(flips), flips >= OFTEN_FLIPS))
            rows.append(cells)
        notes = [
            tr(
                "Per unit of each column, ± one standard error. Ridge's errors leave out its bias towards zero. "
                "Sign flips are the share of {count} bootstrap resamples that give the opposite sign.",
                count=self.comparison.resamples,
            )
        ]
        if self.comparison.has_least_squares and leading["least_squares"].isna().any():
            notes.append(tr("A dash marks a column that least squares must leave out, as others determine it exactly."))
        if len(leading) < len(table):
            notes.append(tr("All are in tables/{name}.csv.", name="collinearity-coefficients"))
        return self.page.table(None, header, rows, tr("Coefficients"), " ".join(notes))

    def _titles(self) -> dict[str, str]:
        titles = {"class": tr("Class")} if "class" in self.comparison.coefficients else {}
        for model, name in self.models.items():
            titles[model] = name
            titles[f"{model}_se"] = tr("{model}: standard error", model=name)
            titles[f"{model}_flips"] = tr("{model}: sign flips", model=name)
        return titles | {
            "scale": tr("Standard deviation"),
            "swing": tr("Largest move"),
            "settles": tr("Steady from alpha"),
        }

    def stability(self) -> Markup:
        table = self.comparison.leading(MOST_COMPARED).rename(worded)
        centres, errors, flips = (
            table[[model + part for model in self.models]].to_numpy().T for part in ("", "_se", "_flips")
        )
        scale = table["scale"].to_numpy()
        return self.page.figure(
            "collinearity-stability",
            plots.plot_stability(centres * scale, errors * scale, flips, list(table.index), list(self.models.values())),
            tr("How steady the coefficients are"),
            tr("Lines reach two standard errors each way. A sign that flips half the time is a coin toss."),
        )

    def trace(self) -> Markup:
        comparison, trace = self.comparison, self.comparison.trace[::-1].rename(columns=worded)
        marks = {tr("Chosen alpha"): comparison.alpha}
        if comparison.swinging:
            marks[tr("Steady from here to the left")] = comparison.settled_alpha
        figure = plot_path(trace.index, trace, list(trace.columns), xlabel=tr("Penalty (alpha)"), marks=marks)
        note = tr(
            "The penalty fades from left to right. A line that only grows is harmless. Lines that cross zero, or fly "
            "apart, belong to collinear columns. At most ten are drawn, those that move most."
        )
        return self.page.figure("collinearity-ridge-trace", figure, tr("The ridge trace"), note)

    def swings(self) -> Markup:
        table = self.comparison.coefficients
        rows = [
            [worded(name), Cell(move, formatting.percent(move)), settles]
            for name in self.comparison.swinging
            for move, settles in [table.loc[name, ["swing", "settles"]]]
        ]
        note = tr(
            "The largest move is the most that doubling alpha changes a coefficient, plain shrinking aside, as a share "
            "of the largest coefficient. Moves under 10% are left out."
        )
        header, caption = [tr("Column"), tr("Largest move"), tr("Steady from alpha")], tr("Unsteady coefficients")
        return self.page.table(None, header, rows, caption, note) if rows else Markup()

    def errors(self) -> Markup:
        held_out, accuracy = self.comparison.held_out, self.comparison.accuracy
        rows = [
            [name, Cell(held_out[model], formatting.number(held_out[model], 4))]
            + ([Cell(accuracy[model], formatting.percent(accuracy[model], 1))] if accuracy else [])
            for model, name in (self.models | {"baseline": tr("The mean alone")}).items()
        ]
        folds = self.comparison.folds
        design = tr("By {count}-fold cross-validation.", count=folds) if folds > 1 else tr("On one held-out split.")
        return self.page.table(
            "collinearity-errors",
            [tr("Model"), "RMSE", *[tr("Accuracy")] * bool(accuracy)],
            rows,
            tr("Error on rows that the model had not seen"),
            design + " " + tr("Scales and ridge's alpha were learned from the training rows only."),
        )
