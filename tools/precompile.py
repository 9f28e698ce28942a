"""A build hook that compiles the kernels of the commonest fits, side by side, and puts them in the package.

They serve only this kind of CPU and these versions of Python and Numba. Elsewhere, or if this fails, a kernel is
compiled at its first use. RIATA_PRECOMPILE=0 leaves them out.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ENGINES_NEED = {"joblib", "lazy-loader", "numba", "numpy", "platformdirs", "scipy", "threadpoolctl"}
KERNELS = "riata/runtime/kernels"
LEFT_BEHIND = shutil.ignore_patterns("kernels", "__pycache__")
WANTED = os.environ.get("RIATA_PRECOMPILE") != "0"


class Precompile(BuildHookInterface):
    def dependencies(self) -> list[str]:
        needed = [own for own in self.metadata.core.dependencies if re.split("[<>=]", own)[0] in ENGINES_NEED]
        return needed if WANTED else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        if not WANTED:
            return
        with tempfile.TemporaryDirectory() as sources:
            # A copy, as an editable install leaves kernels that would not be made again, and pip hides its folder.
            shutil.copytree(Path(self.root, "src/riata"), Path(sources, "riata"), ignore=LEFT_BEHIND)
            done = subprocess.run(
                [sys.executable, "-B", shutil.copy(Path(self.root, "tools/common_fits.py"), sources)],
                env=os.environ | {"RIATA_CACHE_DIR": self.folder.name},
                capture_output=True,
                text=True,
            )
        if done.returncode:
            self.app.display_warning(f"Some kernels will be compiled at their first use:\n{done.stderr}")
        if version == "editable":
            shutil.rmtree(kept := Path(self.root, "src", KERNELS), ignore_errors=True)
            shutil.copytree(self.folder.name, kept)
        else:
            build_data["force_include"][self.folder.name] = KERNELS

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
