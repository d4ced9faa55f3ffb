"""The package as users install it, outside the checkout: `make test-install`."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT


def run(*words, cwd=None):
    ran = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def base_install_works(python, source, folder):
    run(python, "-m", "venv", folder / "venv")
    programs = folder / "venv" / "bin"
    run(programs / "pip", "install", source)
    assert "torch" not in run(programs / "pip", "freeze")
    (folder / "agents").mkdir()
    (folder / "agents" / "mine.py").write_text((ROOT / "agents" / "example.py").read_text())
    (folder / "train.py").write_text("print('my own')")
    assert run(programs / "python", "-c", "import president_env, train", cwd=folder) == "my own\n"
    run(programs / "president", "arena", "agents.mine:Cautious", "tips", "--matches=8", cwd=folder)
    said = run(programs / "president", "arena", "champion", "tips", "--json", cwd=folder)
    assert json.loads(said)["agents"][0]["win_rate"] > 0.4
    return programs


def test_the_wheel_holds_one_package_with_its_data(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"president_env"}
    data = (
        "py.typed",
        "play/static/index.html",
        "arena/report.html",
        "agents/weights/drinking.safetensors",
    )
    assert {f"president_env/{name}" for name in data} <= names


def test_the_wheel_plays_and_with_its_extra_trains(wheel, tmp_path):
    programs = base_install_works(sys.executable, wheel, tmp_path)
    run(programs / "pip", "install", "torch==2.13.0", f"{wheel}[train]")
    run(programs / "president", "train", "--steps=1", "--tune=tables=16", "--out=run", cwd=tmp_path)
    assert "run against 3 tips" in run(programs / "president", "arena", "run", "tips", cwd=tmp_path)


@pytest.mark.skipif(not {"PYTHON_313", "CI"} & os.environ.keys(), reason="PYTHON_313 is not set")
def test_a_git_url_on_python_3_13(tmp_path):
    programs = base_install_works(os.environ["PYTHON_313"], f"git+{ROOT.as_uri()}", tmp_path)
    assert run(programs / "python", "--version").startswith("Python 3.13")
