import ast
import graphlib
import re
import shutil
import subprocess
import sys

import president_env as pe
from president_env.version import exact_version
from tests.helpers import ROOT

PACKAGE = ROOT / "president_env"
# Each layer may import those before it, but not its neighbours on the same line.
LAYERS = [
    {"errors"},
    {"stopping", "version", "progress"},
    {"files", "pickling", "card_text"},
    {"power_text"},
    {"options"},
    {"rules"},
    {"encoding"},
    {"backends"},
    {"engine"},
    {"render", "networks", "inference"},
    {"agents"},
    {"envs", "arena", "compiling"},
    {
        "training",
        "play",
        "uecda",
        "migrations",
        "president_v0",
        "president_v1",
        "president_v2",
        "jax",
    },
    {"speed"},
    {"cli"},
    {"__init__", "__main__"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
ONLY_IN = {"torch": {"training"}, "gymnasium": {"envs", "training"}, "pettingzoo": {"envs"}}
ONLY_IN["jax"] = {"backends", "jax", "speed", "migrations"}
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
}


def imports(tree):
    """Each module and name, also those imported late or only for their types."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def python(code, **options):
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.strip()


def test_imports_run_one_way():
    for module, tree in TREES.items():
        layer = module.split(".")[1]
        for name in imports(tree):
            top, *inner = name.split(".")
            if top == "president_env" and inner and inner[0] != layer:
                assert DEPTH[inner[0]] < DEPTH[layer], f"{module} imports {name}"
            assert layer in ONLY_IN.get(top, {layer}), f"{module} imports {name}"
            assert name != "president_env" or layer == "cli", module


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        module: TREES.keys()
        & {m for name in imports(tree) for m in (name, name.rpartition(".")[0])}
        for module, tree in TREES.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 100


def test_no_module_reads_anothers_underscore_names():
    for module, tree in TREES.items():
        nodes = list(ast.walk(tree))
        own = {
            "_replace",
            "_fields",
            "_asdict",
            "_getvalue",
            "_exit",
        }  # of named tuples, of numba's extension interface, and of os
        for node in nodes:
            if isinstance(node, ast.FunctionDef):
                own.add(node.name)
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
                own.add(node.attr)
        read = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        read |= {name.rpartition(".")[2] for name in imports(tree)}
        assert not {name for name in read - own if re.match("_[^_]", name)}, module


def test_everything_above_the_engine_is_built_on_the_public_one():
    unchecked = ("backend_of", "blank_engine", "Settings", "Backend")
    for module, tree in TREES.items():
        if DEPTH[layer := module.split(".")[1]] > DEPTH["engine"] and layer not in (
            "jax",
            "inference",
        ):
            ours = [name for name in imports(tree) if name.startswith("president_env.")]
            assert not [name for name in ours if name.endswith(unchecked)], module


def test_the_migrations_are_imported_only_for_a_pickle_that_needs_them():
    code = """
import pickle, sys, president_env as pe
pickle.loads(pickle.dumps((pe.env(), pe.make_agent("expert"))))
print("president_env.migrations" in sys.modules, hasattr(pe, "nothing"))
import president_env.ui
print("president_env.migrations" in sys.modules)
"""
    assert python(code).split() == ["False", "False", "True"]


def test_importing_loads_nothing_heavy_and_a_missing_extra_is_one_line():
    heavy = "{'torch', 'numba', 'jax', 'scipy', 'matplotlib'} & sys.modules.keys()"
    assert python(f"import sys, president_env; print({heavy})") == "set()"
    said = python(
        "import sys; sys.modules.update(dict.fromkeys(['numba', 'stable_baselines3', 'torch']))\n"
        "import president_env as pe; print(pe.Engine(1).backend)\n"
        "try: pe.PresidentVecEnv\nexcept ImportError as error: print(error)"
    )
    assert said.startswith(
        'numpy\nThis needs stable_baselines3: pip install "president-env[train]"'
    )


def test_every_exported_name_exists_and_is_in_the_manual():
    pages = set(ROOT.glob("docs/*.md")) - {ROOT / "docs" / "reference.md"}
    manual = "".join(path.read_text("utf-8") for path in pages)
    for name in pe.__all__:
        assert getattr(pe, name)
        assert f"pe.{name}" in manual


def test_importing_changes_no_warning_filter_and_version_0_is_not_called_out_of_date():
    code = """
import warnings, gymnasium, pettingzoo
before = list(warnings.filters)
import president_env
print(before == warnings.filters)
warnings.simplefilter("error")
print(*(gymnasium.make(f"President-v{n}").spec.version for n in (0, 1)))
"""
    assert python(code).split() == ["True", "0", "1"]


def test_this_release_has_a_version_of_its_own():
    sections = re.findall(r"(?m)^## (\S+), from commit", (ROOT / "CHANGELOG.md").read_text("utf-8"))
    assert sections[0] == pe.__version__
    assert sections.count(pe.__version__) == 1
    assert f"\nversion: {pe.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_any_edit_changes_the_version_that_a_clusters_nodes_compare(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "weights")
    copy = shutil.copytree(PACKAGE, tmp_path / "president_env", ignore=ignored)
    code = "from president_env.version import exact_version; print(exact_version())"
    assert python(code, cwd=tmp_path) == exact_version()
    (copy / "rules" / "turn.py").write_text((copy / "rules" / "turn.py").read_text("utf-8") + "#")
    assert python(code, cwd=tmp_path) != exact_version()
