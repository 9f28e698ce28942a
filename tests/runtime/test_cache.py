import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from riata.runtime import cache

CALLER = """
from riata.runtime.compiling import kernel
from scratch.engine.inner.callee import factor

@kernel
def scaled(x):
    return x * factor()
"""
CALLEE = "from riata.runtime.compiling import leaf\n\n@leaf\ndef factor():\n    return {}\n"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports a kernel that calls into another folder of its layer, as a new process would."""
    for folder in ("outer", "inner"):
        (tmp_path / "scratch/engine" / folder).mkdir(parents=True)
    (tmp_path / "scratch/engine/outer/caller.py").write_text(CALLER)
    (tmp_path / "scratch/engine/inner/callee.py").write_text(CALLEE.format(2))
    (tmp_path / "kernels").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "_root", lambda: tmp_path / "kernels")

    def start():
        try:
            return importlib.import_module("scratch.engine.outer.caller").scaled
        finally:
            for name in [name for name in sys.modules if name.startswith("scratch")]:
                del sys.modules[name]

    return start


def hits(kernel):
    return sum(kernel.stats.cache_hits.values())


def test_each_signature_is_compiled_once(start):
    first, second = start(), start()
    assert (first(3), first(0.25), hits(first)) == (6, 0.5, 0)
    assert (second(3), second(0.25), hits(second)) == (6, 0.5, 2)


def test_an_edit_in_another_subfolder_is_noticed(start, tmp_path, monkeypatch):
    assert start()(3) == 6
    (tmp_path / "scratch/engine/inner/callee.py").write_text(CALLEE.format(5))
    monkeypatch.setenv("RIATA_CACHE_DIR", str(tmp_path / "kernels"))
    code = "from scratch.engine.outer.caller import scaled; print(scaled(3))"
    assert subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path).strip() == b"15"


@pytest.mark.parametrize("damage", [lambda _: b"", lambda code: code[:-99], lambda code: code[:-99] + bytes(99)])
def test_a_damaged_file_is_compiled_again_and_replaced(start, tmp_path, damage):
    start()(3)
    (file,) = (tmp_path / "kernels").rglob("*.bin")
    file.write_bytes(damage(file.read_bytes()))
    again, later = start(), start()
    assert (again(3), hits(again), later(3), hits(later)) == (6, 0, 6, 1)


def test_a_full_disk_costs_only_the_cache(start, tmp_path, monkeypatch):
    def fill(path, data):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert start()(3) == 6
    assert not [file for file in (tmp_path / "kernels").rglob("*") if file.is_file()]


def test_a_kernel_that_another_has_taken_in_still_returns_arrays_from_the_cache(tmp_path, monkeypatch):
    (tmp_path / "engine").mkdir()
    (tmp_path / "engine/pair.py").write_text(
        "import numpy as np\nfrom riata.runtime.compiling import kernel\n"
        "inner = kernel(lambda size: np.ones(size))\n"
        "@kernel\ndef outer(size):\n    return len(inner(size))\n"
    )
    monkeypatch.setenv("RIATA_CACHE_DIR", str(tmp_path / "kernels"))
    command = [sys.executable, "-B", "-c", "from engine.pair import *; print(outer(2), inner(2))"]
    assert [subprocess.check_output(command, cwd=tmp_path).strip() for _ in range(2)] == [b"2 [1. 1.]"] * 2


def test_kernels_of_the_build_serve_only_the_same_kind_of_cpu(start, tmp_path, monkeypatch):
    start()(3)
    monkeypatch.setattr(cache, "_BUILT", (tmp_path / "kernels").rename(tmp_path / "built"))
    (tmp_path / "kernels").mkdir()
    here, elsewhere = start(), start()
    assert (here(3), hits(here)) == (6, 1)
    monkeypatch.setattr(type(here.targetctx.codegen()), "magic_tuple", lambda _: ("another", "cpu", ""))
    assert (elsewhere(3), hits(elsewhere)) == (6, 0)


@pytest.mark.skipif(
    not (cache._BUILT / cache._fingerprint(cache._BUILT.parents[1] / "linear")).exists(),
    reason="the package was not built from these sources",
)
def test_the_commonest_first_calls_compile_nothing(tmp_path, monkeypatch):
    code = """
import numpy as np, riata
X = np.random.default_rng(0).normal(size=(300, 20))
y = X[:, 0] + X[:, 1] ** 3
targets = {"LassoCV": y, "LogisticNetCV": y > 0, "RandomForestRegressor": y, "RandomForestClassifier": y > 0}
for model, target in targets.items():
    getattr(riata, model)().fit(X, target).predict(X)
"""
    monkeypatch.setenv("RIATA_CACHE_DIR", str(tmp_path))
    subprocess.run([sys.executable, "-c", code], check=True)
    assert [file.name for file in tmp_path.rglob("*.bin")] == []
