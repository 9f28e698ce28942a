from datetime import date

import pytest

from riata import InputError
from riata.tables import Role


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
    assert "has 30 such cells" in problem and "replace it with a number" in problem and "--na" not in problem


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
