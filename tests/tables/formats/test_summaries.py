import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

DATA = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (40, 3)).round(1), [f"p{i}" for i in range(40)], list("abc"))
TEXT = DATA.to_csv(index_label="who")


def line(label, values):
    return ",".join([label, *(f"{value:.2f}" for value in values)]) + "\n"


@pytest.mark.parametrize(
    "footer",
    [
        line("Mean", DATA.mean()) + line("SD", DATA.std()),
        line("SD", DATA.std()),
        line("", DATA.sum()) + line("", DATA.mean()) + line("", DATA.std()),
        line("平均分", DATA.mean().round()) + line("最高分", DATA.max()),
        line("Subtotal", DATA[-5:].sum()),
        line("", DATA.sum()),
        ",,,\n" + line("", DATA.mean()),
        line("All patients", DATA.sum()),
        line("平均值", DATA.mean()) + line("标准差", DATA.std()) + "注：单位为毫克\n",
        DATA.describe().to_csv(header=False),
        "Mean ± SD,50.1 ± 9,49.3 ± 8,51 ± 9\n",
        f",,{DATA['b'].sum():.1f},\n",
    ],
    ids=range(12),
)
def test_summary_rows_are_skipped_and_listed(read, footer):
    table = read(TEXT + footer)
    np.testing.assert_array_equal(table.frame[list("abc")], DATA)
    assert any("totals or remarks from line 4" in str(note) for note in table.notes)


@pytest.mark.parametrize("label", ["SD", "Max", "Average", "N", ""])
def test_a_last_row_that_the_numbers_do_not_bear_out_is_data(read, label):
    assert len(read(TEXT + line(label, [41.5, 57.25, 38])).frame) == 41


def test_a_sum_under_numbers_alone_is_skipped(read):
    assert len(read(DATA.to_csv(index=False) + line("", DATA.sum())[1:]).frame) == 40


@pytest.mark.parametrize("label", ["Subtotal", "North Total", "小计"])
def test_subtotals_among_the_rows_are_skipped_and_listed(read, label):
    parts = (DATA[at : at + 10].to_csv(header=False) + line(label, DATA[at : at + 10].sum()) for at in range(0, 40, 10))
    table = read("who,a,b,c\n" + "".join(parts) + line("Grand Total", DATA.sum()))
    np.testing.assert_array_equal(table.frame[list("abc")], DATA)
    assert any(f"12 ({label})" in str(note) for note in table.notes)


@given(st.integers(0, 10**6), st.integers(3, 40), st.integers(2, 4), st.sampled_from([0, 1, 3]), st.integers(0, 5))
def test_no_row_of_random_numbers_is_taken_for_a_summary(read, seed, rows, columns, decimals, mean):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(mean, 2, (rows, columns)).round(decimals)).add_prefix("v")
    assert len(read(frame.to_csv(index=False)).frame) == rows


def test_a_typical_last_row_is_no_row_of_means(read):
    share = np.r_[np.linspace(0.2, 0.72, 17).round(2), 0.46]
    frame = pd.DataFrame({"mpg": np.arange(18) ** 2 + 0.5, "town": share, "road": (1 - share).round(2)})
    assert len(read(frame.to_csv(index=False)).frame) == 18


@pytest.mark.filterwarnings("error")
def test_infinity_in_the_last_row_is_a_stray_cell(read):
    assert list(read(TEXT + "p40,inf,1.5,2.5\n").problems) == ["a"]


@pytest.mark.parametrize("last", ["CV%", "RSD(%)", "Skewness"])
def test_any_statistic_may_close_a_list_of_them(read, last):
    table = read(TEXT + line("AVERAGE", DATA.mean()) + line("STDEV", DATA.std()) + line(last, DATA.skew()))
    np.testing.assert_array_equal(table.frame[list("abc")], DATA)


def test_a_row_added_below_the_means_does_not_make_them_data(read):
    table = read(TEXT + line("Mean", DATA.mean()) + line("SD", DATA.std()) + line("p40", [41.5, 57.25, 48]))
    assert table.frame["who"].tolist() == [*DATA.index, "p40"]


@pytest.mark.parametrize(("mean", "sd"), [("Mean", "SD"), ("平均值", "标准差")])
def test_the_means_of_groups_are_skipped_and_listed(read, mean, sd):
    groups = (DATA[at : at + 10] for at in range(0, 40, 10))
    parts = (own.to_csv(header=False) + line(mean, own.mean()) + line(sd, own.std()) for own in groups)
    table = read("who,a,b,c\n" + "".join(parts))
    np.testing.assert_array_equal(table.frame[list("abc")], DATA)
    assert any(f"12 ({mean})" in str(note) for note in table.notes)


@given(st.integers(0, 10**6), st.integers(6, 40), st.integers(1, 3))
def test_average_as_a_rating_is_data(read, seed, rows, columns):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(1, 6, (rows, columns))).add_prefix("q")
    frame.insert(0, "rating", random.permutation(np.resize(["Good", "Average", "Poor"], rows)))
    assert len(read(frame.to_csv(index=False)).frame) == rows


def test_a_total_above_its_parts_is_skipped_and_listed(read):
    table = read("who,a,b,c\n" + line("全国", DATA.sum()) + DATA.to_csv(header=False))
    np.testing.assert_array_equal(table.frame[list("abc")], DATA)
    assert any("2 (全国)" in str(note) for note in table.notes)


@pytest.mark.parametrize("order", [1, -1])
def test_the_highest_dose_of_a_twofold_dilution_is_no_total(read, order):
    doses = 100 / 2.0 ** np.arange(12)[::order]
    frame = pd.DataFrame({"drug": doses, "partner": doses / 4, "growth": np.linspace(0.1, 0.9, 12)})
    assert len(read(frame.to_csv(index=False)).frame) == 12


@pytest.mark.parametrize("label", ["Se", "N", "SD", "Max"])
def test_a_name_beside_typical_numbers_is_not_their_spread(read, label):
    assert len(read(TEXT + line(label, DATA.mean().round())).frame) == 41
