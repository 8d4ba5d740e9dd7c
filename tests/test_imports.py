from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """import-linter misses a circle through a package's own `__init__`, or through type hints."""
    graph = grimp.build_graph("facevet", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("facevet.core.errors") < order.index("facevet.training")
