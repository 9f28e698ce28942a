import json
from pathlib import Path

import numpy as np
import pytest

from riata import InputError
from riata.study.storage.output import LEDGER, to_json, writing_file, writing_folder


def write(folder, files, kind="study"):
    with writing_folder(folder, kind) as stage:
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_only_untouched_files_of_the_same_kind_of_run_are_removed(tmp_path):
    write(tmp_path, {"report.html": "1", "figures/stale.svg": "1", "figures/edited.svg": "1"})
    write(tmp_path, {"reduced.csv": "other"}, kind="selection")
    (tmp_path / "figures/edited.svg").write_text("edited")
    (tmp_path / "figures/mine.svg").write_text("mine")
    write(tmp_path, {"report.html": "2"})
    expected = {"report.html": "2", "figures/edited.svg": "edited", "figures/mine.svg": "mine", "reduced.csv": "other"}
    assert contents(tmp_path) == expected


def test_a_file_that_the_user_changed_is_kept_beside_the_new_one(tmp_path):
    write(tmp_path, {"tables/a.csv": "1"})
    for notes in ("first notes", "second notes"):
        (tmp_path / "tables/a.csv").write_text(notes)
        with pytest.warns(UserWarning, match="a-edited-"):
            write(tmp_path, {"tables/a.csv": "2"})
    write(tmp_path, {"tables/a.csv": "3"})
    kept = {"tables/a-edited-1.csv": "first notes", "tables/a-edited-2.csv": "second notes"}
    assert contents(tmp_path) == {"tables/a.csv": "3", **kept}


def test_a_file_of_the_user_is_never_replaced(tmp_path):
    (tmp_path / "results.json").write_text("mine")
    with pytest.raises(InputError, match=r"results\.json exists"):
        write(tmp_path, {"report.html": "1", "results.json": "1"})
    with pytest.raises(InputError, match="not a folder"):
        write(tmp_path / "results.json", {"report.html": "1"})
    assert contents(tmp_path) == {"results.json": "mine"}


@pytest.mark.parametrize("step", range(7))
def test_an_interruption_at_any_step_leaves_the_earlier_files(tmp_path, monkeypatch, step):
    earlier = {"a": "1", "b/c": "1"}
    write(tmp_path, earlier)
    steps, replace = iter(range(100)), Path.replace

    def interrupted(source, target):
        replace(source, target)
        if next(steps) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, {"a": "2", "b/c": "2", "d": "2"})
    assert contents(tmp_path) == earlier


def test_a_failed_first_run_leaves_nothing(tmp_path):
    for writing in (writing_folder, writing_file):
        with pytest.raises(ZeroDivisionError), writing(tmp_path / "out"):
            raise ZeroDivisionError
    assert not list(tmp_path.iterdir())


def test_json_is_strict():
    assert json.loads(to_json({"a": np.array([1, np.nan, np.inf]), "b": np.True_})) == {"a": [1, None, None], "b": True}
