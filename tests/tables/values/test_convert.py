from datetime import date
from types import SimpleNamespace

import pytest

from riata import InputError
from riata.tables import Role, read_table


@pytest.fixture
def column(read):
    def column(cells, sep="\t", **options):
        return read(f"x{sep}y\n" + "".join(f"{cell}{sep}{i % 2}\n" for i, cell in enumerate(cells)), sep=sep, **options)

    return column


def days(year, month, day):
    return (date(year, month, day) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12%", "7.5 %", "0"], [0.12, 0.075, 0]),
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3, -4]),
        (["70 kg", "81.5 kg", "66"], [70, 81.5, 66]),
        (["1,234,567", "1,234", "12"], [1234567, 1234, 12]),
        (["1.234.567", "1.234", "12"], [1234567, 1234, 12]),
        (["1,234", "0,5", "3"], [1.234, 0.5, 3]),
        (["1.234", "2.345", "3.456"], [1.234, 2.345, 3.456]),
        (["1'234.5", "+2", "3-", ".5", "1E-3"], [1234.5, 2, -3, 0.5, 0.001]),
        (["1", "", "NA", "?", ".", "#N/A", " n/a ", "-", "NaN", "2"], [1, *[None] * 8, 2]),
        (["yes", "Yes", "YES ", "yes", "no"], ["yes"] * 4 + ["no"]),
        (["AA", "Aa", "aa", "Aa"], ["AA", "Aa", "aa", "Aa"]),
        (["+", "-", "+"], ["+", "-", "+"]),
        (["020", "120", "20"], ["020", "120", "20"]),
        (["0", "1", "2", "3+"] * 4, ["0", "1", "2", "3+"] * 4),
        (["1 day", "2 weeks", "1 day"], ["1 day", "2 weeks", "1 day"]),
        (["18-24", "25-34", "65"], ["18-24", "25-34", "65"]),
        (["9007199254740993", "9007199254740992"], ["9007199254740993", "9007199254740992"]),
    ],
)
def test_cells_are_read_as_meant(column, values, cells, expected):
    assert values(column(cells))["x"] == expected


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31.01.24", "1/31/24", "31 Jan 2024"),
        *("31-JAN-24", "31jan2024", "January 31st, 2024", "2024年1月31日", "2024-01-31T05:30:00+05:30"),
        "1/31/2024 12:00 AM",
    ],
)
def test_dates_in_their_usual_spellings(column, values, spelling):
    assert values(column([spelling, "2023-05-06"]))["x"] == [days(2024, 1, 31), days(2023, 5, 6)]


@pytest.mark.parametrize("stray", ["<0.01", "12..5", "about 3", "inf", "None", "5%", "10³", "1,2,3", "2024-01-31"])
@pytest.mark.parametrize("numbers", [["1.5", "2.5", "4", "1.5"], ["1", "0"] * 20, ["3", "4"]])
def test_one_stray_cell_is_named_and_makes_no_category(column, values, stray, numbers):
    cells = [numbers[0], stray, *numbers[1:]]
    table = column(cells)
    assert table.roles["x"] == Role.UNREADABLE
    with pytest.raises(InputError) as error:
        table.predictors()
    assert f'Line 3, column "x": "{stray}"' in str(error.value)
    assert table.predictors(exclude="x") == ["y"]
    assert values(column(cells, na=[stray]))["x"][:3] == [float(numbers[0]), None, float(numbers[1])]
    assert stray in column(cells, categorical=["x"]).columns["x"].levels


def test_a_column_mostly_below_the_detection_limit_is_still_numeric(column):
    problem = str(column(["<0.01"] * 30 + ["0.02", "0.35", "1.2"]).problems["x"])
    assert "has 30 such cells" in problem and "--below-limit" in problem and "--na" not in problem


@pytest.mark.parametrize(
    ("cells", "sep", "option", "first"),
    [
        (["1,234", "2,345"], "\t", {"decimal": ","}, 1.234),
        (["1.234", "2.345"], ";", {"decimal": ","}, 1234),
        (["1.234", "950", "2.018", "870"], "\t", {"decimal": ","}, 1234),
        (["01/02/2024", "03/04/2024"], ",", {"date_order": "dmy"}, days(2024, 2, 1)),
        (["01/02/2024", "03/04/2024"], ",", {"date_order": "mdy"}, days(2024, 1, 2)),
    ],
)
def test_an_ambiguous_cell_is_not_guessed(column, values, cells, sep, option, first):
    with pytest.raises(InputError, match=f'Line 2, column "x".*"{cells[0]}".*--{next(iter(option))[:4]}'):
        column(cells, sep).predictors()
    assert values(column(cells, sep, **option))["x"][0] == first


def test_neighbouring_columns_settle_a_doubt(read, values):
    assert values(read("a;b\n3.750;39,1\n4.200;40,5\n"))["a"] == [3750, 4200]
    assert values(read("a;b\n3.750;39.1\n4.200;40.5\n"))["a"] == [3.75, 4.2]
    assert values(read("a,b\n01/02/2024,13/02/2024\n01/03/2024,14/02/2024\n"))["a"][0] == days(2024, 2, 1)


def test_a_date_that_does_not_exist_is_named(column):
    assert '"2023-02-30" is not a date' in str(column(["2023-01-30", "2023-02-30", "2023-03-30"]).problems["x"])


def test_none_is_a_level_and_the_reading_of_na_is_stated_and_can_be_changed(read, values):
    text = "pain,region\nNone,NA\nMild,EU\nSevere,NA\n"
    table = read(text)
    assert values(table) == {"pain": ["None", "Mild", "Severe"], "region": [None, "EU", None]}
    assert table.predictors() == ["pain", "region"]
    assert any('"NA" was read as missing' in str(note) and "region" in str(note) for note in table.notes)
    assert values(read(text, na=[""]))["region"] == ["NA", "EU", "NA"]


def test_the_user_has_the_last_word_on_kinds_and_missing_values(column, values):
    assert values(column(["-999", "5", "-999.0"], na=["-999"]))["x"] == [None, 5, None]
    assert values(column(["1972-09-26", "999"], na=["999"]))["x"] == [999, None]
    assert values(column(["1.10", "1.1", "2"], categorical="x"))["x"] == ["1.10", "1.1", "2"]
    assert values(column(["072", "101"], numeric="x"))["x"] == [72, 101]


def test_levels_are_in_natural_order(column):
    assert column(["d10", "d2", "D1"]).columns["x"].levels == ("D1", "d2", "d10")


@pytest.mark.parametrize(
    "word", ["[Not Available]", "[Discrepancy]", "UNKNOWN", "not recorded", "Don't know", "***", "未测", "不详", "拒答"]
)
@pytest.mark.parametrize("count", [2, 21])
def test_words_that_mean_missing_are_missing_among_numbers_and_labels_elsewhere(column, values, word, count):
    table = column(["34", "61", *[word] * count, "47", "58"])
    assert values(table)["x"] == [34, 61, *[None] * count, 47, 58]
    assert f'"{word}" was read as a missing value in: x ({count})' in " ".join(map(str, table.notes))
    assert word in column(["yes", "no", word]).columns["x"].levels


@pytest.mark.parametrize("word", ["ND", "negative", "not detected", "[Not Detected]", "BDL", "trace", "未检出", "阴性"])
def test_a_word_that_carries_a_result_is_named(column, word):
    problem = str(column([word] * 8 + [f"{value / 7:.2f}" for value in range(52)]).problems["x"])
    assert f'Line 2, column "x": "{word}"' in problem and "--na" not in problem
    assert "x" in column([word] * 21 + ["34", "45", "56", "67"]).problems


@pytest.mark.parametrize(("rule", "expected"), [("half", 0.005), ("limit", 0.01), ("zero", 0)])
@pytest.mark.parametrize("mark", ".,")
def test_a_limit_of_detection_is_replaced_on_request(column, values, rule, expected, mark):
    table = column([cell.replace(".", mark) for cell in ["<0.01", "0.25", "＜ 0.01", ">90", "3.5"]], below_limit=rule)
    assert values(table)["x"] == [expected, 0.25, expected, 90, 3.5]
    assert any("--below-limit" in str(note) and "x (3)" in str(note) for note in table.notes)


@pytest.mark.parametrize("several", [("1,2", "2,3"), ("1;2", "2;3"), ("1、2", "1、3"), ("1,2,3", "1,3,4")])
def test_ticked_answers_are_labels(read, several):
    cells = ["1", "2", *several, "3", "2"]
    table = read("ticked,x\n" + "".join(f'"{cell}",{row}.25\n' for row, cell in enumerate(cells)))
    assert set(table.columns["ticked"].levels) == set(cells)
    assert table.frame["x"][1] == 1.25


def test_decimal_commas_are_no_ticked_answers_and_their_note_names_the_columns(read, values):
    table = read("a;b;c\n1;0,25;4\n2;1,75;5\n1,2;2,5;6\n")
    assert values(table)["a"] == [1, 2, 1.2]
    assert "decimal comma in: a, b " in " ".join(map(str, table.notes))


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("q1", [f"{age % 80 + 1:02}" for age in range(200)], Role.NUMBER),
        ("年龄", [f"{age:02}" for age in (7, 34, 9, 61, 45, 23, 78, 52)], Role.NUMBER),
        ("q1", [f"{code:03}" for code in (20, 30, 40, 45, 50, 60, 70, 75, 80, 85, 90, 120, 190)] * 20, Role.CATEGORY),
        ("q1", ["01", "02", "03"] * 9, Role.CATEGORY),
        ("county", [f"{code % 40:02}" for code in range(200)], Role.CATEGORY),
        ("q1", [f"{code % 90:03}" for code in range(200)] + ["036A"], Role.CATEGORY),
        ("titre", ["1:10", "1:20", "1:40", "1:80", "1:160"] * 4, Role.CATEGORY),
    ],
)
def test_padding_is_a_number_s_where_the_values_fill_a_range(read, name, cells, role):
    assert read(f"y,{name}\n" + "".join(f"0.5,{cell}\n" for cell in cells)).roles[name] == role


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2:43:48", "30:00:00", "0:00:36", "NA"], [2.73, 30, 0.01, None]),
        (["59:30", "1:02:15", "58:45"], [59.5, 62.25, 58.75]),
        (["12:45", "12:30:36", "1:30 PM"], [12.75, 12.51, 13.5]),
        (["1:13.5", "2:30.0", "1:06"], [1.225, 2.5, 1.1]),
        (["7:30", "8:15", "31:00"], [7.5, 8.25, 31]),
        (["1 days 06:00:00", "2 days, 7:00:00", "-1 days +23:00:00"], [30, 55, -1]),
        (["1h 30m", "2小时15分", "45 min", "PT3H6M"], [1.5, 2.25, 0.75, 3.1]),
    ],
)
def test_durations_are_numbers(column, values, cells, expected):
    assert values(column(cells))["x"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("dob", [1929]),
        ("seen", [1929, 1945, 1961]),
        ("出生日期", [1912, 1925, 1940]),
        ("birth_date", [1929, 1985, 1990]),
        ("seen", [1998, 2003, 2024]),
    ],
)
def test_years_of_two_digits_lie_close_together(read, values, monkeypatch, name, years):
    monkeypatch.setattr("riata.tables.literals.dates.date", SimpleNamespace(today=lambda: date(2026, 1, 1)))
    table = read(f"{name},y\n" + "".join(f"6/23/{year % 100:02},1\n" for year in years))
    assert values(table)[name] == [days(year, 6, 23) for year in years]


@pytest.mark.parametrize("label", ["T1", "MARCH1", "1.2.3", "May", "3/4", "2019-20", "2000-1", "April 10-12", "1st"])
def test_what_only_a_lenient_parser_would_take_for_a_date_is_a_label(column, label):
    assert column([label, label, "other"]).roles["x"] == Role.CATEGORY


def test_dates_without_separators(column, values):
    assert values(column(["20200101", "20200229", "NA"]))["x"] == [days(2020, 1, 1), days(2020, 2, 29), None]


def column_of(cells):
    return read_table({"v": cells, "y": range(len(cells))})


@pytest.mark.parametrize("word", ["Undetermined", "Suppressed", "blank", "空白", "[no growth]"])
def test_a_result_or_a_blank_control_is_not_missing(word):
    assert word in str(column_of([word, *(f"{i}.5" for i in range(20))]).problems["v"])


@pytest.mark.parametrize("word", ["'--", "(跳过)", "NASK", "NI", "(blank)", "not determined"])
def test_an_export_s_own_word_for_a_gap_is_missing(word):
    assert column_of([word, *(f"{i}.5" for i in range(20))]).column("v").isna().tolist() == [True] + [False] * 20


@pytest.mark.parametrize(("unit", "size"), [("秒", 1 / 60), ("s", 1 / 60), ("h", 1), ("d", 1)])
def test_many_durations_in_one_unit_are_numbers(unit, size):
    table = column_of([f"{value}{unit}" for value in range(40, 70)])
    assert table.frame["v"].tolist() == pytest.approx([value * size for value in range(40, 70)])


@pytest.mark.parametrize("labels", [["6h", "12h", "24h"], ["50:50", "60:40", "70:30", "75:25", "80:20", "90:10"]])
def test_time_points_and_shares_are_labels(labels):
    assert column_of(labels * 5).columns["v"].levels == tuple(labels)


def test_the_order_of_dates_is_noted_only_where_it_matters():
    table = read_table({"a": ["1/31/2020", "2/1/2020"], "b": ["31 Jan 2020", "1 Feb 2020"]})
    assert "The month comes before the day in: a (see --date-order)." in map(str, table.notes)
