import typer
from typer.testing import CliRunner

from riata.cli import reading
from riata.cli.terminal import with_terminal
from riata.tables import ReadOptions


def invoke(*arguments):
    app, seen = typer.Typer(), []

    @app.command()
    @with_terminal
    @reading.with_options
    def command(options, terminal):
        seen.append(options)

    return CliRunner().invoke(app, arguments), seen


def test_the_options_reach_the_reader():
    given = "--sheet 2 --encoding gbk --sep tab --decimal , --header 3 --date-order dmy --categorical a --numeric b"
    _, seen = invoke(*given.split(), "--na", "-999", "--na=", "--transpose", "--below-limit", "half")
    texts = {"sheet": "2", "encoding": "gbk", "sep": "\t", "decimal": ",", "date_order": "dmy"}
    texts |= {"transpose": True, "below_limit": "half"}
    assert seen == [ReadOptions(**texts, header=3, na=["-999", ""], categorical=["a"], numeric=["b"])]


def test_a_wrong_option_is_one_line_in_the_language_asked_for():
    result, seen = invoke("--decimal", "x", "--lang", "zh")
    assert (result.exit_code, seen) == (2, [])
    assert result.stderr.startswith("错误") and result.stderr.count("\n") == 1
