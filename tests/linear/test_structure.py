import subprocess
import sys


def test_families_and_the_spectrum_load_no_numba():
    code = "import sys, riata.linear.families.registry, riata.linear.ridge.spectrum; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
