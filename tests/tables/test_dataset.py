import pandas as pd
import pytest

from riata import InputError
from riata.language import speaking
from riata.tables import Role, find_column, prepare, read_table

TEXT = "id,Body Mass,site,w,only,y\n1,1.5,a,1,5,yes\n2,2.5,b,2,5,No\n3,0.5,a,1,6,\n4,3.5,b,2,5,YES\n5,1,b,2,5,yes\n"


def with_target(labels, name="y", **options):
    frame = pd.DataFrame({"x": [i / 7 for i in range(len(labels))], name: labels})
    return prepare(read_table(frame), name, **options)


def test_rows_without_a_target_and_useless_columns_are_left_out_and_listed(read):
    data = prepare(read(TEXT), "Y")
    assert (data.features, data.y.tolist(), data.lines.tolist()) == (
        ["Body Mass", "site", "w"],
        [1, 0, 1, 1],
        [2, 3, 5, 6],
    )
    assert data.left_out == {"id": Role.ROW_NUMBER, "only": Role.CONSTANT}
    assert 'no "y": 1 of 5' in " ".join(map(str, data.notes))
    with speaking("zh"):
        assert "行号" in " ".join(map(str, data.notes))


def test_any_column_can_be_kept_or_given_another_job(read):
    data = prepare(read(TEXT), "last", keep="id", reserve=["w", None, "site"], exclude="body_mass")
    assert data.features == ["id"]
    assert data.column("site").tolist() == ["a", "b", "b", "b"]
    assert prepare(read(TEXT), 6, exclude=["1-2", "w,only"]).features == ["site"]
    assert prepare(read(TEXT.replace("site", "a、b")), 6, exclude=["a、b，w", "id、only"]).features == ["Body Mass"]


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        *(
            ("case", "control"),
            ("恶性", "良性"),
            ("阳性", "阴性"),
            ("M", "B"),
            ("yes", "no"),
            ("是", "否"),
            (1, 0),
            (2, 1),
        ),
        *((True, False), ("malignant", "benign"), ("smoker", "non-smoker"), ("AD", "Control"), ("复发", "未复发")),
        *(("1:DECEASED", "0:LIVING"), ("1:Recurred/Progressed", "0:DiseaseFree"), ("1=死亡", "2=存活")),
        ("Red (1)", "Tan (0)"),
    ],
)
@pytest.mark.parametrize("count", [1, 3])
def test_the_positive_class_is_the_event_however_common_and_can_be_chosen(positive, negative, count):
    labels = [positive] * count + [negative] * 2
    data = with_target(labels)
    assert (data.target.task, data.target.positive) == ("binary", str(positive))
    assert data.y.tolist() == [1] * count + [0, 0]
    assert with_target(labels, positive=f" {negative}".upper()).y.tolist() == [0] * count + [1, 1]


def test_otherwise_the_rarer_class_is_positive():
    assert with_target(["ash", "oak", "oak"]).target.positive == "ash"


def test_the_task_is_found_and_can_be_overridden():
    grades = [3, 4, 10] * 4
    assert with_target(grades).target.task == "regression"
    assert with_target(grades, name="class").target.task == "multiclass"
    data = with_target(grades, task="classification")
    assert (data.target.classes, data.y.tolist()) == (("3", "4", "10"), [0, 1, 2] * 4)
    assert with_target([0, 5, 5], task="regression").y.tolist() == [0, 5, 5]


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        (["a", "a"], {}, "only one value"),
        ([None, None], {}, "is empty"),
        (["a", "b"], {"positive": "c"}, "Its classes are: a, b"),
        (["a", "b"], {"task": "regression"}, "needs numbers"),
        (["a", "b", "c"], {"task": "binary"}, "3 classes"),
        ([1.5, 2, 3], {"positive": 2}, "two classes"),
        (["1.5", "2", "<1"], {}, 'Row 3, column "y"'),
        ([0, 1], {"task": "guess"}, "--task"),
        ([0, 1], {"exclude": "x"}, "No column is left"),
        ([0, 1], {"keep": "y"}, "second job"),
        ([0, 1], {"keep": "x", "exclude": "x"}, "both"),
    ],
)
def test_a_target_that_cannot_be_used_is_explained(labels, options, cause):
    with pytest.raises(InputError, match=cause):
        with_target(labels, **options)


def test_a_name_comes_before_a_position_and_an_unknown_one_gets_the_nearest():
    assert [find_column(["b", "1", "B"], wanted) for wanted in (1, "B", -1)] == ["1", "B", "B"]
    with pytest.raises(InputError, match="Nearest names: diagnosis"):
        find_column(["age", "diagnosis"], "diagnosys")
