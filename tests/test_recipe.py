"""The manual's recipe for a house rule, followed on a copy of the source."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

TRIAL = """
import pytest, president_env as pe
from tests.helpers import play, president, table

assert play(table("3 T", "5 T J", "6 Q", tens_clear=True), "3, T").to_beat() is None
assert play(table("3 T", "5 T J", "6 Q"), "3, T").to_beat() == "T"
assert "10s" in president("rules", "--set", "tens_clear=on").out
assert pe.Engine(1, tens_clear=True).observe().shape == (1, 270)
off, on = (pe.Engine(1, seed=0, version=1, tens_clear=x).observe()[0] for x in (False, True))
spare = pe.observation_slices(version=1)["rule_later"].start + 5
assert (on != off).nonzero()[0].tolist() == [spare]
tests = "tests/encoding/test_golden.py", "tests/test_released_objects.py"
quick = "-k", "not (searches or resumes)"
raise SystemExit(pytest.main(["-q", "-p", "no:cacheprovider", *quick, *tests]))
"""


@pytest.mark.slow
def test_the_new_rule_works_and_no_array_of_a_table_without_it_changes(tmp_path):
    for name in ("president_env", "tests", "agents"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (recipe,) = re.findall(r"```diff\n(.*?)```", (ROOT / "docs/rules.md").read_text("utf-8"), re.S)
    for line in recipe.splitlines():
        if line.startswith("--- "):
            path = tmp_path / line[4:]
            continue
        lines = path.read_text("utf-8").splitlines()
        if line.startswith(" "):
            at = lines.index(line[1:])
        else:
            lines.insert(at := at + 1, line[1:])
        path.write_text("\n".join(lines) + "\n", "utf-8")
    # Without numba, since the tests would first compile the copy.
    code = f"import os; os.environ['NUMBA_DISABLE_JIT'] = '1'\n{TRIAL}"
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
