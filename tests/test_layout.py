"""Imports run one way, as docs/architecture.md lays out."""

import ast

from conftest import ROOT

LAYERS = [  # the lowest first; a module belongs to the longest name that it starts with
    "tinyrads_firmware",
    "tinyrads_codegen",
    ".files .events .pictures .model_file .presets",
    ".nn",
    ".detector",
    ".streams .kinds.base",
    ".federation .tables .vision",
    ".boards",
    ".aae.priors .sequences.log .sequences.times .trips.reading .trips.tracks",
    ".kinds .sequences.reader",
    ".model .options",
    "tinyrads",  # the workflows
    ".dashboard .report .flower .estimator",
    ".cli",
    ".__init__ .__main__",
]
RANKS = {
    f"tinyrads{name}" if name.startswith(".") else name: rank
    for rank, names in enumerate(LAYERS)
    for name in names.split()
}


def rank(module):
    homes = [home for home in RANKS if f"{module}.".startswith(f"{home}.")]
    return RANKS[max(homes, key=len)] if homes else -1


def imports(node):
    """All that is imported when the code runs, even late."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "imports are absolute"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def edges():
    for top in ("host", "codegen", "firmware"):
        for path in (ROOT / top).rglob("*.py"):
            module = ".".join(path.relative_to(ROOT / top).with_suffix("").parts)
            yield from ((module, name) for name in imports(ast.parse(path.read_text("utf-8"))))


def test_no_module_imports_from_above():
    assert [(module, name) for module, name in edges() if rank(name) > rank(module)] == []


def test_one_module_knows_flower_and_none_unpickles():
    users = {(name.split(".")[0], module) for module, name in edges()}
    assert len([module for name, module in users if name == "flwr"]) == 1
    assert not [module for name, module in users if name == "pickle"]
