"""What docs/architecture.md promises about the source, beyond the layers in pyproject.toml."""

import ast
from pathlib import Path

import grimp

import bayesresid
from bayesresid import names
from bayesresid.baselines.cure import SemiparametricCureFit
from bayesresid.cohort.schemes import DESIGNS
from bayesresid.observation.effects import KINDS
from bayesresid.results.effects import RATIOS

PACKAGE = Path(bayesresid.__file__).parent


def test_no_two_files_import_each_other():
    graph = grimp.build_graph("bayesresid", cache_dir=None)
    assert len(graph.modules) > 100
    mutual = {
        (module, other)
        for module in graph.modules
        for other in graph.find_modules_directly_imported_by(module)
        if graph.direct_import_exists(importer=other, imported=module)
    }
    assert not mutual


def test_every_kind_of_effect_can_be_shown():
    assert RATIOS.keys() == KINDS.keys()
    for ratio in RATIOS.values():
        assert all(vars(ratio).values())
        # Of all results, this one has every effect's method.
        assert hasattr(SemiparametricCureFit, ratio.method)


def test_the_help_lists_every_design():
    assert names.DESIGNS == DESIGNS


def comparisons_with_designs(source):
    """The lines that compare something with the name of a design."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(part, ast.Constant) and part.value in DESIGNS for part in ast.walk(node))
    ]


def test_only_the_table_of_schemes_knows_a_design_by_name():
    assert comparisons_with_designs('if design in ("forward", "backward"): pass') == [1]
    found = {
        str(path.relative_to(PACKAGE)): comparisons_with_designs(path.read_text("utf-8"))
        for path in PACKAGE.rglob("*.py")
        if path.name != "schemes.py"
    }
    assert {path: lines for path, lines in found.items() if lines} == {}
