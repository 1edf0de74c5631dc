"""Compiled code is reused only while everything that went into it is the same."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba

import stopwise
from stopwise._kernel_cache import modules_behind
from stopwise._kernels import subroutine

PACKAGE = Path(stopwise.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
    for path in PACKAGE.rglob("*.py")
}
WITH_KERNELS = sorted(name for name, text in SOURCES.items() if re.search(r"^@kernel", text, re.MULTILINE))


def global_imports(node):
    """The dotted names that a module imports into its globals when it runs."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "the key does not follow relative imports"
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not isinstance(node, ast.FunctionDef) and not ast.unparse(node).startswith("if TYPE_CHECKING:"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from global_imports(child)


def test_the_key_follows_every_import_that_python_does():
    assert "stopwise.irt.estimators.base" in WITH_KERNELS
    for module in set().union(*map(modules_behind, WITH_KERNELS)):
        assert set(global_imports(ast.parse(SOURCES[module]))) & SOURCES.keys() <= modules_behind(module), module


def test_the_key_covers_constants_helpers_and_options_but_no_outer_layer():
    covered = modules_behind("stopwise.irt.estimators.base")
    assert {
        "stopwise.irt.grid",
        "stopwise.irt.estimators.modes",
        "stopwise.irt.models.graded",
        "stopwise._kernels",
    } <= covered
    for module in WITH_KERNELS:
        assert not [name for name in modules_behind(module) if re.match(r"stopwise\.(cli|server|report|api)\b", name)]


def test_a_kernel_is_compiled_again_when_a_constant_two_files_away_changes(tmp_path, monkeypatch):
    copy = shutil.copytree(PACKAGE, tmp_path / "stopwise", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "near.py").write_text("from stopwise.far import VALUE\n")
    (copy / "probe.py").write_text(
        "from stopwise._kernels import kernel\nfrom stopwise import near\n@kernel\ndef value(): return near.VALUE\n"
    )
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def value_and_hits(before=""):
        program = f"{before}from stopwise.probe import value; print(value(), value.stats.cache_hits.total())"
        return subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path, text=True).split()

    (copy / "far.py").write_text("VALUE = 1\n")
    assert value_and_hits() == ["1", "0"]
    (copy / "far.py").write_text("VALUE = 2\n")
    assert value_and_hits() == ["2", "0"]
    (copy / "cli" / "__init__.py").write_text("")
    assert value_and_hits() == ["2", "1"]
    assert value_and_hits("import numba, llvmlite; llvmlite.__version__ += '.1'; ") == ["2", "0"]


def test_a_helper_has_no_unoptimised_code_of_its_own_for_kernels_to_call():
    double = subroutine(lambda value: 2 * value)
    assert numba.njit(lambda value: double(value) + 1)(3) == 7
    (compiled,) = double.overloads.values()
    assert compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name) == 0
