import ast
import os
import shutil
import subprocess
import sys

import president_env as pe
from tests.helpers import ROOT

PACKAGE = ROOT / "president_env"
MAY_IMPORT = {
    "engine": set(),
    "agents": {"engine"},
    "arena": {"engine", "agents"},
    "envs": {"engine", "agents", "ui.shown_game"},
    "training": {"engine", "agents", "envs", "arena"},
    "ui": {"engine", "agents", "arena"},
    "speed": {"engine", "agents", "envs", "arena"},
    "cli": {"engine", "agents", "arena", "training", "ui", "speed"},
}
DRAWING = ("shown_game", "scene", "story", "text", "picture")  # what the environments render with


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def python(code, **options):
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.strip()


def test_imports_run_one_way():
    for path in PACKAGE.glob("*/*.py"):
        layer = path.parent.name
        allowed = {"engine"} if layer == "ui" and path.stem in DRAWING else MAY_IMPORT[layer]
        for name in imports(path):
            top, *inner = name.split(".")
            if top == "president_env" and inner and inner[0] in MAY_IMPORT.keys() - {layer}:
                assert {inner[0], ".".join(inner)} & allowed, f"{path} imports {name}"
            assert top != "torch" or layer == "training", path
            assert top not in ("gymnasium", "pettingzoo") or layer in ("envs", "training"), path


def test_importing_loads_nothing_heavy_and_a_missing_extra_is_one_line():
    heavy = "{'torch', 'numba', 'scipy', 'matplotlib'} & sys.modules.keys()"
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
    manual = "".join(path.read_text("utf-8") for path in ROOT.glob("docs/*.md"))
    for name in pe.__all__:
        assert getattr(pe, name)
        assert f"pe.{name}" in manual


COMPILED = """
from president_env.backends.jit import kernel
from president_env.rules.cards import card_count
@kernel
def count(cards): return card_count(cards)
print(count(7), sum(count.stats.cache_hits.values()))
"""


def test_compiled_code_is_cached_follows_the_rules_source_and_needs_no_writing(tmp_path):
    shutil.copytree(
        PACKAGE, tmp_path / "president_env", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "compiled.py").write_text(COMPILED)
    assert [python("import compiled", cwd=tmp_path) for _ in range(2)] == ["3 0", "3 1"]
    rule = tmp_path / "president_env" / "engine" / "cards.py"
    rule.write_text(rule.read_text("utf-8").replace("% 255", "% 255 + 1"), "utf-8")
    assert python("import compiled", cwd=tmp_path) == "4 0"

    # A file in the folder's place stops even root from writing.
    shutil.rmtree(tmp_path / "__pycache__")
    (tmp_path / "__pycache__").touch()
    homeless = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME"], os.devnull)
    assert python("import compiled", cwd=tmp_path, env=homeless) == "4 0"
