import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp


def test_no_modules_and_no_folders_import_each_other_in_a_circle():
    """grimp reads the source, so imports in functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("riata", cache_dir=None)
    # Only a lazy alias, which keeps `riata.tables.Encoder` importable.
    graph.remove_import(importer="riata.tables", imported="riata.terms.encoder")
    folders = [module for module in graph.modules if graph.find_children(module)]
    assert {circle for folder in folders for circle in graph.nominate_cycle_breakers(folder)} == set()
    TopologicalSorter({module: graph.find_modules_directly_imported_by(module) for module in graph.modules}).prepare()


def test_the_build_compiles_its_kernels_without_the_libraries_that_it_lacks():
    lacking = "import sys; sys.modules.update(pandas=None, sklearn=None, pyarrow=None, narwhals=None)"
    code = f"{lacking}; import common_fits; print(len([job() for job in common_fits.JOBS]))"
    tools = Path(__file__).parents[1] / "tools"
    assert int(subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tools)) > 2
