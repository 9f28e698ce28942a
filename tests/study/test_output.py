import json
import os
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from threading import Barrier

import numpy as np
import pytest

from riata import InputError
from riata.study.storage.ledger import LEDGER, recorded_in
from riata.study.storage.output import KINDS, folder_for, save_results, to_json, writing_file


def write(folder, files, kind="study", meanwhile=lambda: None):
    def fill(stage):
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)
        meanwhile()

    return save_results(folder, kind, fill)


def run_of(kind, text):
    return dict.fromkeys(["report.html", "results.json", "figures/a.svg", f"tables/{text}.csv", *KINDS[kind]], text)


def inside(name, files):
    return {f"{name}/{file}": text for file, text in files.items()}


def hidden(folder):
    return [path for path in folder.rglob(".*") if path.name != LEDGER]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_only_untouched_files_of_the_same_kind_of_run_are_removed(tmp_path):
    write(tmp_path, {"report.html": "1", "figures/stale.svg": "1", "figures/edited.svg": "1"})
    (tmp_path / "reduced.csv").write_text("other")
    ledger = recorded_in(tmp_path) | {"reduced.csv": ["selection", ""]}
    (tmp_path / LEDGER).write_text(json.dumps(ledger))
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


@pytest.mark.parametrize("step", range(5))
def test_an_interruption_at_any_step_leaves_the_earlier_files(tmp_path, monkeypatch, step):
    earlier = {"a": "1", "b/c": "1"}
    write(tmp_path, earlier)
    steps, rename = iter(range(100)), os.rename

    def interrupted(source, target):
        rename(source, target)
        if next(steps) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, {"a": "2", "b/c": "2", "d": "2"})
    assert contents(tmp_path) == earlier


def test_a_failed_first_run_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), writing_file(tmp_path / "a/b/out.csv"):
        raise ZeroDivisionError
    with pytest.raises(ZeroDivisionError):
        write(tmp_path / "a/b", {"report.html": "1"}, meanwhile=lambda: 1 / 0)
    assert not list(tmp_path.iterdir())


def test_json_is_strict():
    assert json.loads(to_json({"a": np.array([1, np.nan, np.inf]), "b": np.True_})) == {"a": [1, None, None], "b": True}


@pytest.mark.parametrize(("first", "second"), list(permutations(KINDS, 2)))
def test_no_command_destroys_the_results_of_another_and_their_order_does_not_matter(tmp_path, first, second):
    top, aside = sorted((first, second), key=list(KINDS).index)
    write(tmp_path, run_of(first, first), first)
    with pytest.warns(UserWarning, match="nother command's results"):
        saved = write(tmp_path, run_of(second, second), second)
    assert saved == (tmp_path if second == top else tmp_path / aside)
    assert contents(tmp_path) == run_of(top, top) | inside(aside, run_of(aside, aside))
    with pytest.warns(UserWarning, match="so these are in"):
        write(tmp_path, run_of(aside, "again"), aside)
    assert contents(tmp_path) == run_of(top, top) | inside(aside, run_of(aside, "again"))


@pytest.mark.filterwarnings("ignore:.*nother command")
@pytest.mark.parametrize(("key", "kind"), [("family", "fit"), ("verdict", "study")])
def test_a_fit_that_was_recorded_as_a_study_is_known_by_its_results(tmp_path, key, kind):
    write(tmp_path, {"model.riata": "old", "results.json": json.dumps({key: ""})}, "study")
    write(tmp_path, run_of(other := "study" if kind == "fit" else "fit", "new"), other)
    assert contents(tmp_path)["fit/model.riata" if kind == "fit" else "model.riata"] == "old"


@pytest.mark.filterwarnings("ignore:.*nother command")
@pytest.mark.parametrize("kinds", [["study"] * 4, list(KINDS)])
def test_runs_that_start_together_on_a_new_folder_all_succeed(tmp_path, kinds):
    out, staged = tmp_path / "out", Barrier(4, timeout=60)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write(out, run_of(kinds[n], str(n)), kinds[n], staged.wait), range(4)))
    assert len({text for name, text in contents(out).items() if name.endswith("results.json")}) == len(set(kinds))
    for ledger in out.rglob(LEDGER):
        assert len({(ledger.parent / name).read_text() for name in recorded_in(ledger.parent)}) == 1
    assert not hidden(tmp_path)


# For each step, a child saves a study in the folder of that number, and is killed before that rename.
KILLS = """
import itertools, os, pathlib, signal, sys
from riata.study.storage.output import save_results

def fill(stage):
    for name in sys.argv[2:]:
        (stage / name).parent.mkdir(exist_ok=True)
        (stage / name).write_text("new")

for folder in pathlib.Path(sys.argv[1]).iterdir():
    if not os.fork():
        steps = itertools.count()
        def kill(event, _):
            if event == "os.rename" and next(steps) == int(folder.name):
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        save_results(folder, "study", fill)
        os._exit(0)
    os.wait()
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs fork and SIGKILL")
@pytest.mark.parametrize("kind", ["study", "fit"])
def test_a_kill_never_mixes_two_runs_and_the_next_run_recovers(tmp_path, kind):
    old, new = run_of(kind, "old"), run_of("study", "new")
    folders = [write(tmp_path / str(step), old, kind) for step in range(19)]
    subprocess.run([sys.executable, "-W", "ignore", "-c", KILLS, tmp_path, *new], check=True)
    finished = new if kind == "study" else new | inside(kind, old)
    assert contents(folders[-1]) == finished and hidden(folders[3])
    for folder in folders:
        seen = {name: text for name, text in contents(folder).items() if not name.startswith(".")}
        assert seen.items() <= old.items() or seen.items() <= finished.items()
        assert seen in (old, finished) or "results.json" not in seen
        assert (folder / LEDGER).exists()
        folder_for(folder, "diagnosis")
        assert contents(folder) == (finished if seen == finished else old) and not hidden(folder)
        with warnings.catch_warnings(action="error"):
            warnings.filterwarnings("ignore", ".*nother command")
            write(folder, new)
        assert contents(folder) == finished


def test_the_staging_of_a_killed_run_is_cleared_and_that_of_a_live_one_is_not(tmp_path):
    (tmp_path / ".riata-staging-0badc0de/new").mkdir(parents=True)
    with writing_file(tmp_path / "slow.csv") as slow:
        slow.write_text("slow")
        with writing_file(tmp_path / "quick.csv") as quick:
            quick.write_text("quick")
    assert contents(tmp_path) == {"slow.csv": "slow", "quick.csv": "quick"} and not hidden(tmp_path)


def test_files_are_made_in_folders_that_inherit_their_access(tmp_path):
    """On Windows, the mode 0o700 gives a folder, and all that is made in it, an access list of its own."""
    modes = []
    write(tmp_path, {"a": "1"}, meanwhile=lambda: modes.extend(p.stat().st_mode for p in tmp_path.rglob("*/")))
    (tmp_path / "usual").mkdir()
    assert set(modes) == {(tmp_path / "usual").stat().st_mode}


def test_a_folder_that_only_seems_writable_is_refused_at_once(tmp_path, monkeypatch):
    def denied(*_):
        raise PermissionError

    monkeypatch.setattr(os, "mkdir", denied)
    with pytest.raises(InputError, match="not a folder that you can write in"):
        folder_for(tmp_path / "out", "study")
