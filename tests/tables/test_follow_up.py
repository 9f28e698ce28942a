import numpy as np
import pandas as pd
import pytest

from riata.errors import InputError
from riata.tables import prepare, read_table

TIMES = np.arange(1.0, 41) * 7 % 41 + 0.5
EVENTS = np.arange(40) % 3 == 0


def table(**columns):
    return read_table(pd.DataFrame({"age": np.arange(40) * 11 % 37 + 30.5, **columns}))


def coded(censored, event):
    return np.where(EVENTS, event, censored)


@pytest.mark.parametrize(
    ("status", "time", "codes"),
    [
        ("status", "rfstime", (0, 1)),
        ("status", "time", (1, 2)),
        ("DEATH_EVENT", "time", (0, 1)),
        ("fustat", "futime", (0, 1)),
        ("OS", "OS.time", (0, 1)),
        ("OS_STATUS", "OS_MONTHS", ("0:LIVING", "1:DECEASED")),
        ("result", "Survival time (months)", ("Alive", "Dead")),
        ("relapse", "Follow-up (days)", ("no", "yes")),
        ("event", "duration", (False, True)),
        ("outcome", "followup_months", (0, 1)),
        ("censored", "time_to_event", (1, 0)),
        ("CNSR", "days", (1, 0)),
        ("结局", "随访时间（月）", ("存活", "死亡")),
        ("生存状态", "生存时间", (0, 1)),
        ("是否复发", "无复发生存期", ("否", "是")),
    ],
)
def test_follow_up_is_recognised(status, time, codes):
    data = prepare(table(**{status: coded(*codes), time: TIMES}), status)
    assert (data.target.task, data.features) == ("survival", ["age"])
    np.testing.assert_array_equal(data.y, np.column_stack([TIMES, EVENTS]))


@pytest.mark.parametrize(
    ("status", "time", "codes"),
    [
        ("Status", "Time", ("good", "bad")),
        ("smoker", "time", (0, 1)),
        ("outcome", "time", (0, 1)),
        ("y", "duration", ("no", "yes")),
        ("status", "protime", (0, 1)),
        ("status", "diagtime", (0, 1)),
        ("death", "手术时间", (0, 1)),
        ("smoking_status", "years", (0, 1)),
    ],
)
def test_other_times_stay_predictors(status, time, codes):
    data = prepare(table(**{status: coded(*codes), time: TIMES}), status)
    assert (data.target.task, data.features) == ("binary", ["age", time])


def test_follow_up_is_no_predictor_of_classes():
    study = table(status=coded(0, 1), futime=TIMES)
    data = prepare(study, "status", task="binary")
    assert (data.target.task, data.features, data.left_out) == ("binary", ["age"], {"futime": "outcome"})
    assert prepare(study, "status", exclude="futime").target.task == "binary"
    with pytest.raises(InputError, match="part of the outcome"):
        prepare(study, "status", keep="futime")


def test_further_codes_need_the_event_named():
    study = table(status=np.arange(40) % 3, time=TIMES)
    with pytest.raises(InputError, match=r"codes 0, 1, 2.*--positive"):
        prepare(study, "status")
    assert prepare(study, "status", positive=2).y[:3, 1].tolist() == [0, 0, 1]
    assert prepare(study, "status", positive="1,2").y[:3, 1].tolist() == [0, 1, 1]


def test_several_pairs_need_a_duration_and_the_others_are_left_out():
    study = table(rtime=TIMES, recur=coded(0, 1), dtime=TIMES + 1, death=coded(1, 0), er_status=np.arange(40) % 2)
    with pytest.raises(InputError, match=r"rtime, dtime.*--duration"):
        prepare(study, "recur")
    for choices in ({"duration": "rtime"}, {"task": "binary"}, {"exclude": "dtime"}):
        assert prepare(study, "recur", **choices).features == ["age", "er_status"]


def test_late_entry_and_rows_without_a_time():
    study = table(event=coded(0, 1), start=TIMES / 2, stop=np.r_[TIMES[:-1], np.nan])
    data = prepare(study, "event")
    np.testing.assert_array_equal(data.y, np.column_stack([TIMES / 2, TIMES, EVENTS])[:-1])
    test = data.read_test({"Age": [50, 60], "event": [1, 0], "START": [0, 1], "stop": [2, 3]})
    assert test.y.tolist() == [[0, 2, 1], [1, 3, 0]]
    with pytest.raises(InputError, match="has not seen: 2"):
        data.read_test({"age": [50, 60], "event": [1, 2], "start": [0, 1], "stop": [2, 3]})


@pytest.mark.parametrize(
    ("columns", "choices", "words"),
    [
        ({"t": np.r_[TIMES[:4], -2, TIMES[5:]]}, {"duration": "t"}, r'Line 5: "t" is negative \(-2\)'),
        ({"t": TIMES, "e": np.zeros(40)}, {"duration": "t"}, "no events"),
        ({"t": TIMES, "e": np.arange(40) < 3}, {"duration": "t"}, "at least 5 events"),
        ({"t": TIMES}, {"duration": "t", "positive": "7"}, "no events"),
        ({"t": TIMES, "s": TIMES}, {"duration": "t", "entry": "s"}, 'Line 1: "s" is not before "t"'),
        ({"t": coded("a", "b")}, {"duration": "t"}, "lengths of time"),
        ({"t": pd.date_range("2020-01-01", periods=40)}, {"duration": "t"}, "lengths of time"),
        ({"t": coded(0, 1), "e": TIMES}, {"duration": "t"}, "--target names the event"),
        ({}, {"duration": "e"}, "three columns"),
        ({}, {"task": "survival"}, "--duration"),
    ],
)
def test_faults_are_explained(columns, choices, words):
    with pytest.raises(InputError, match=words):
        prepare(table(**{"e": coded(0, 1), **columns}), "e", **choices)


def test_a_follow_up_time_given_as_the_target_keeps_its_censoring():
    columns = {"x": np.sin(np.arange(20)), "os_months": np.arange(20) % 7 + 1.5, "status": np.arange(20) % 2}
    data = prepare(read_table(columns), "os_months")
    assert (data.target.task, data.target.names, data.features) == ("survival", ["status", "os_months"], ["x"])
    assert prepare(read_table(columns), "os_months", task="regression").target.name == "os_months"
    with pytest.raises(InputError, match="one of: status, relapse"):
        prepare(read_table(columns | {"relapse": np.arange(20) // 3 % 2}), "os_months")
