"""The items of TRIPOD+AI (Collins et al., 2024), with their topics in our own words."""

from __future__ import annotations

from riata.language import Message, tr
from riata.report.manuscript.draft import Draft, Table
from riata.report.names import paragraph

PAPER = (
    "Collins GS, Moons KGM, Dhiman P, et al. (2024). TRIPOD+AI statement: updated guidance for reporting clinical "
    "prediction models that use regression or machine learning methods. BMJ 385, e078378."
)
TOPICS = {
    "1": Message("Title"),
    "2": Message("Abstract"),
    "3a": Message("Context and rationale"),
    "3b": Message("Intended population and use"),
    "3c": Message("Health inequalities"),
    "4": Message("Objectives"),
    "5a": Message("Data sources"),
    "5b": Message("Study dates"),
    "6a": Message("Study setting"),
    "6b": Message("Eligibility"),
    "6c": Message("Treatments"),
    "7": Message("Data preparation"),
    "8a": Message("Outcome definition"),
    "8b": Message("Outcome assessors"),
    "8c": Message("Blinding of the outcome"),
    "9a": Message("Choice of predictors"),
    "9b": Message("Predictor definitions"),
    "9c": Message("Predictor assessors"),
    "10": Message("Sample size"),
    "11": Message("Missing data"),
    "12a": Message("Use and splitting of the data"),
    "12b": Message("Handling of predictors"),
    "12c": Message("Model building and internal validation"),
    "12d": Message("Methods for differences between clusters"),
    "12e": Message("Measures of performance"),
    "12f": Message("Methods for updating the model"),
    "12g": Message("Predictions in the evaluation"),
    "13": Message("Class imbalance"),
    "14": Message("Fairness"),
    "15": Message("Model output and cut-offs"),
    "16": Message("Development versus evaluation data"),
    "17": Message("Ethical approval"),
    "18a": Message("Funding"),
    "18b": Message("Competing interests"),
    "18c": Message("Protocol"),
    "18d": Message("Registration"),
    "18e": Message("Data sharing"),
    "18f": Message("Code sharing"),
    "19": Message("Patient and public involvement"),
    "20a": Message("Flow of participants"),
    "20b": Message("Characteristics of participants"),
    "20c": Message("Comparison of the datasets"),
    "21": Message("Numbers in each analysis"),
    "22": Message("Full model"),
    "23a": Message("Performance with intervals"),
    "23b": Message("Performance across clusters"),
    "24": Message("Results of updating"),
    "25": Message("Interpretation"),
    "26": Message("Limitations"),
    "27a": Message("Poor or missing inputs in use"),
    "27b": Message("Demands on users"),
    "27c": Message("Next steps"),
}


def checklist(draft: Draft) -> Table:
    """An item that no paragraph covers or asks for is one for a separate test set, or for classes."""

    def row(item: str) -> list[str]:
        if item not in draft.places:
            return [tr("Does not apply"), ""]
        return [tr("{names}", names=list(draft.places[item])), paragraph(draft.prompts[item]) or tr("Nothing")]

    return Table(
        tr("Where each item is, and what it still needs. For submission, copy the locations into the official form."),
        tr("Items 12f, 12g, 16, 20c and 24 concern evaluation on separate data, and item 13 an outcome of classes."),
        header=[tr("Item and topic"), tr("Section of this draft"), tr("Still to supply")],
        rows=[[f"{item}\N{EN SPACE}{topic}", *row(item)] for item, topic in TOPICS.items()],
        prose=True,
    )
