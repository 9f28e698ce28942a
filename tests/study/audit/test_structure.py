import numpy as np
import pandas as pd
import pytest

from riata.study.audit.structure import find_structure
from riata.study.request import Request
from riata.study.rows.table import TableRows
from riata.tables import ReadOptions

WHO = np.arange(160) // 4


def visits(noise):
    """Four visits of each of 40 subjects, with a numeric target."""
    random = np.random.default_rng(0)
    values = random.normal(size=(40, 7))[WHO] + noise * random.normal(size=(160, 7))
    return pd.DataFrame(values, columns=list("abcdefy"))


def guess(table, declared=()):
    rows = TableRows.read(request := Request(table, "y", ReadOptions(numeric=declared)))
    structure = find_structure(rows, request)[0]
    data = rows.structured(structure).sample
    assert data.features == [column.name for column in data.schema.columns]
    return structure.group, "tag" in data.features


@pytest.mark.parametrize("noise", [0.1, 1])
@pytest.mark.parametrize("tag", [WHO + 101, [f"张{who}" for who in WHO]])
def test_an_id_under_any_name_groups_the_rows_and_predicts_nothing(tag, noise):
    assert guess(visits(noise).assign(tag=tag)) == ("tag", False)


def test_a_fact_about_each_subject_groups_the_rows_and_stays_a_predictor():
    assert guess(visits(0.1).assign(tag=np.random.default_rng(1).permutation(40)[WHO] + 30)) == ("tag", True)


def test_a_label_that_fixes_the_class_is_a_subject_even_if_the_other_columns_vary():
    assert guess(visits(100).assign(tag=[f"t{who}" for who in WHO], y=WHO % 2)) == ("tag", False)


def test_a_declared_predictor_is_left_alone():
    assert guess(visits(0.1).assign(tag=WHO + 101), ["tag"]) == (None, True)


def test_a_measurement_that_the_other_columns_and_the_class_follow_is_no_subject():
    table = visits(100).add(30 * WHO, axis=0).assign(tag=WHO + 30, y=WHO > 20)
    assert guess(table) == (None, True)


def test_neither_copied_nor_sorted_rows_make_a_subject():
    table = visits(100).add(1000 * (WHO // 14), axis=0).assign(tag=np.random.default_rng(1).integers(40, size=160))
    assert guess(table) == guess(pd.concat([table] * 3)) == (None, True)


def test_a_measurement_that_is_mostly_at_its_ceiling_names_no_subjects():
    random = np.random.default_rng(0)
    fog = np.where(random.random(600) < 0.3, random.integers(10, size=600), 10)
    X = random.normal(size=(11, 4))[fog] + 0.2 * random.normal(size=(600, 4))
    table = pd.DataFrame(X, columns=list("abcd")).assign(tag=fog, y=random.normal(size=11)[fog] + X[:, 0])
    assert guess(table) == (None, True)
