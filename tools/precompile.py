"""A build hook that compiles the kernels of the commonest fits, side by side, and puts them in the wheel.

They serve only this kind of CPU and these versions of Python and Numba. Elsewhere, or if this fails, a kernel is
compiled at its first use.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SETUP = """
import numpy as np, riata
X = np.random.default_rng(0).normal(size=(300, 20))
y = X[:, :5].sum(axis=1) + np.random.default_rng(1).normal(size=300)
"""
# Fits that share kernels are in one process.
FITS = [
    "riata.LogisticNetCV().fit(X, y > 0); riata.LogisticNetCV(l1_ratio=0).fit(X, y > 0)",
    """
from riata.forest.explaining.shapley import shapley_values
for A in (X, np.asfortranarray(X)):
    forest = riata.RandomForestClassifier(oob_score=True).fit(A, y > 0)
    forest.predict(A), shapley_values(forest.forest_, A)
""",
    "riata.LassoCV().fit(X, y)",
]


class Precompile(BuildHookInterface):
    def initialize(self, version, build_data):
        self.folder = tempfile.TemporaryDirectory()
        if version == "editable" or os.environ.get("RIATA_PRECOMPILE") == "0":
            return
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self.run, FITS))
        build_data["force_include"][self.folder.name] = "riata/runtime/kernels"

    def run(self, fit):
        paths = [str(Path(self.root, "src")), *filter(None, [os.environ.get("PYTHONPATH")])]
        settings = {"PYTHONPATH": os.pathsep.join(paths), "RIATA_CACHE_DIR": self.folder.name, "RIATA_NUM_THREADS": "1"}
        done = subprocess.run([sys.executable, "-B", "-c", SETUP + fit], env=os.environ | settings, capture_output=True)
        if done.returncode:
            self.app.display_warning(f"Some kernels will be compiled at first use:\n{done.stderr.decode()}")

    def finalize(self, version, build_data, artifact_path):
        self.folder.cleanup()
