import doctest
import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

api = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "tools" / "api_page.py")))
PUBLIC = api.public()


def lacking(documented):
    doc = api.parsed(documented)
    described = {
        name.strip("*\\ ")
        for section in ("Parameters", "Other Parameters", "Attributes")
        for item in doc[section]
        if item.desc or (section == "Attributes" and item.type)
        for name in item.name.split(",")
    }
    sections = ["Summary", "Attributes" if inspect.isclass(documented) else "Returns", "Examples"]
    return [
        *(section for section in sections if not any(doc[section])),
        *(each.name for each in api.parameters(documented) if each.name not in described and each.name[0] != "_"),
        *(f"{name}()" for name, method in api.methods(documented).items() if not api.summary(method)),
    ]


@pytest.mark.parametrize("name", PUBLIC)
def test_help_is_complete(name):
    assert lacking(PUBLIC[name]) == []


def test_an_incomplete_docstring_is_noticed():
    def bare(alpha):
        pass

    assert lacking(bare) == ["Summary", "Returns", "Examples", "alpha"]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_print_what_they_show(name, tmp_path, monkeypatch):
    """Each starts with no names defined, as it would for a reader who pastes it."""
    monkeypatch.chdir(tmp_path)
    runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE), []
    for key, documented in {name: PUBLIC[name], **api.methods(PUBLIC[name])}.items():
        examples = doctest.DocTestParser().get_doctest(inspect.getdoc(documented) or "", {}, key, None, 0)
        runner.run(examples, out=report.append)
    assert runner.tries and not runner.failures, "".join(report)


def test_the_api_page_is_up_to_date():
    is_current = api.PAGE.read_text(encoding="utf-8") == api.render()
    assert is_current, "Run: python tools/api_page.py"
