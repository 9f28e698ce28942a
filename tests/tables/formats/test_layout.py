import pytest

from riata import InputError

ROWS = "".join(f"{i + 1},{60 + i % 9}.5,{70 + i % 5},{58 + i % 7}.5,{66 + i % 4}\n" for i in range(12))
ANSWERS = "".join(f"2024-01-{i + 10} 09:00,IP Address,100,R_{i}x,{20 + i},{['No', 'Yes'][i % 2]}\n" for i in range(12))
SURVEY = ["StartDate", "Status", "Progress", "ResponseId", "Q1", "Q2"]
QUESTIONS = 'Start Date,Status,Progress,Response ID,1. How old are you?,"Do you agree, on a scale of 1 to 5?"\n'
IMPORTS = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(6)) + "\n"
GROUPED = ["Id", "Before Weight", "Before Pulse", "After Weight", "After Pulse"]
CALLS = "".join(f"gene {i},AFFX-{i}_at,{i * 37 % 200},{'AP'[i % 2]},{i * 53},{'AP'[i % 3 == 0]}\n" for i in range(12))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",".join(SURVEY) + "\n" + QUESTIONS + IMPORTS + ANSWERS, SURVEY),
        (",".join(SURVEY) + "\n" + QUESTIONS + ANSWERS, SURVEY),
        ("a,b,c,d,e\n编号,体重,脉搏,复查体重,复查脉搏\n" + ROWS, list("abcde")),
        ("a,b,c,d,e\nno,mass,rate,mass_after,rate_after\n" + "CDE_ID:2003301," * 4 + "CDE_ID:\n" + ROWS, list("abcde")),
        ("a,b,c,d,e\n" + "NUMBER," * 4 + "NUMBER\n" + ROWS, list("abcde")),
        ("a,b,c,d,e\n,kg,1/min,kg,1/min\n---,---,---,---,---\n" + ROWS, list("abcde")),
        (",Before,,After,\nId,Weight,Pulse,Weight,Pulse\n" + ROWS, GROUPED),
        ("A trial\n\n,Before,Before,After,After\nId,Weight,Pulse,Weight,Pulse\n" + ROWS, GROUPED),
        ("Id,Before,,After,\n,Weight,Pulse,Weight,Pulse\n" + ROWS, GROUPED),
        (",Before,Before,After,After\n,Weight,Pulse,Weight,Pulse\nId,,,,\n" + ROWS, GROUPED),
        (",Before,,After,\nId,Weight,Pulse,Weight,Pulse\n,kg,bpm,kg,bpm\n" + ROWS, GROUPED),
        (
            "编号,术前,,术后,\n,体重,脉搏,体重,脉搏\n" + ROWS,
            ["编号", "术前 体重", "术前 脉搏", "术后 体重", "术后 脉搏"],
        ),
        ("Id,Left,,Right,\n,0,4,0,4\n" + ROWS, ["Id", "Left 0", "Left 4", "Right 0", "Right 4"]),
        (",Left,,Right,\nId,0,4,0,4\n" + ROWS, ["Id", "Left 0", "Left 4", "Right 0", "Right 4"]),
        ("Description,Probe,1,call,2,call\n" + CALLS, ["Description", "Probe", "1", "call", "2", "call_2"]),
    ],
    ids=range(15),
)
def test_a_header_of_several_rows_gives_names_that_say_which_is_which(read, text, names):
    table = read(text)
    assert (list(table.columns), len(table.frame), table.problems) == (names, 12, {})


def test_questions_above_nothing_but_labels_are_no_row(read):
    table = read("Q1,Q2\n您对本次就诊是否满意？,您是否愿意推荐本院？\n" + "满意,是\n一般,否\n" * 6)
    assert (list(table.columns), len(table.frame)) == (["Q1", "Q2"], 12)


def test_a_first_row_of_results_is_no_header(read):
    with pytest.raises(InputError, match='Line 2, column "a": "ND"'):
        read("a,b,c,d,e\nND,negative,ND,ND,trace\n" + ROWS).predictors()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("姓名,性别,年龄\nname,sex,age\n", "张{i},{label},{i}"),
        ("Q1,Q2,Q3\nGender,Smoker,Agrees\n", "{label},{label}x,y{label}"),
        ("Respondent,How old are you?,Which do you use?,\n,Response,a,b\n", "{i},{i},a,b"),
        ("Gene,5,12,7\n", "g{i},{i},9,{i}"),
    ],
)
def test_a_row_that_is_unlike_its_columns_is_no_data(read, header, row):
    table = read(header + "".join(row.format(i=i, label="ab"[i % 2]) + "\n" for i in range(30)))
    assert (table.has_header, len(table.frame), table.problems) == (True, 30, {})


@pytest.mark.parametrize("age", ["Open-Ended Response", ""])
def test_the_boxes_of_a_question_are_named_by_the_second_row(read, age):
    rows = "".join(f"{i + 100},{20 + i},{'Car' * (i % 2)},{'Bus' * (i % 3 == 0)},\n" for i in range(12))
    table = read(f"Respondent,Age,Travel,,\n,{age},Car,Bus,Unknown\n{rows}")
    assert list(table.columns) == ["Respondent", "Age", "Travel Car", "Travel Bus", "Travel Unknown"]
    assert (len(table.frame), table.problems) == (12, {})


def test_sodium_is_a_name(read):
    table = read("Id,Serum,,Soil,\n,Na,K,Ni,K\n" + ROWS)
    assert list(table.columns)[1:] == ["Serum Na", "Serum K", "Soil Ni", "Soil K"]


def test_the_name_of_an_index_of_labels_is_no_row(read):
    table = read(",a,a,b,b\n,mean,sd,mean,sd\nsample,,,,\n" + "".join(f"s{row}" for row in ROWS.splitlines(True)))
    assert (list(table.columns), len(table.frame)) == (["sample", "a mean", "a sd", "b mean", "b sd"], 12)


def test_a_series_matrix_is_read_without_its_comments(read):
    above = '!Series_title\t"A study"\n\n!Sample_title\t"a"\t"b"\t"c"\n!series_matrix_table_begin\n'
    rows = "".join(f'"{i}_at"\t{i}.5\t{i * 7 % 5}.25\t3.{i}\n' for i in range(12))
    text = f'{above}"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\n{rows}!series_matrix_table_end\n'
    assert read(text).frame.shape == (12, 4)
    assert read(text, transpose=True).frame["2_at"].tolist() == [2.5, 4.25, 3.2]


def test_a_database_s_count_of_rows_is_no_row(read):
    assert len(read(f"a,b,c,d,e\n{ROWS}\n(12 rows affected)\n").frame) == 12


def test_a_key_to_the_codes_is_part_of_the_header(read):
    table = read('a,b,c,d,e\n,"1=M, 2=F","0=no, 1=yes",1=是 0=否,years\n' + ROWS)
    assert (len(table.frame), table.problems) == (12, {})


def test_a_first_row_with_comments_and_no_numbers_is_data(read):
    rows = "".join(f"p{i},{20 + i},{'late' * (i % 2)},{'ok' * (i % 3)}\n" for i in range(12))
    assert len(read("id,age,why,note\np,,did not come to visit,moved to another city\n" + rows).frame) == 13
