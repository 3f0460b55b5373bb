from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports in functions or for annotations count too."""
    graph = grimp.build_graph("phenotree", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # Its CycleError names a circle.
    assert order.index("phenotree.datasets.loaders") < order.index("phenotree.datasets.catalogue")
