import os
import subprocess
import sys

SHARING = """
import numba
import numpy as np
from riata.linear.solvers import cholesky
from riata.runtime.compiling import kernel

def add_all(factor, gram):
    return cholesky.append_block(factor, np.arange(len(gram)), gram, gram[0], 0.0)

for compiled in kernel(add_all), numba.njit(add_all):
    print(compiled(cholesky.empty_factor(20), np.eye(20)))
"""


def test_other_numba_code_can_call_the_functions_that_a_kernel_took_in(tmp_path):
    (script := tmp_path / "sharing.py").write_text(SHARING)
    environment = os.environ | {"RIATA_CACHE_DIR": str(tmp_path / "cache")}
    result = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout.split()) == (0, ["20", "20"])
