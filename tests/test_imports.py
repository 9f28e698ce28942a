from graphlib import TopologicalSorter

import grimp


def test_no_modules_and_no_folders_import_each_other_in_a_circle():
    """grimp reads the source, so imports in functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("riata", cache_dir=None)
    # Only a lazy alias, which keeps `riata.tables.Encoder` importable.
    graph.remove_import(importer="riata.tables", imported="riata.terms.encoder")
    folders = [module for module in graph.modules if graph.find_children(module)]
    assert {circle for folder in folders for circle in graph.nominate_cycle_breakers(folder)} == set()
    TopologicalSorter({module: graph.find_modules_directly_imported_by(module) for module in graph.modules}).prepare()
