"""The cache of machine code and its background compiler, on a copy of the package.

In the copy only one tiny kernel is compiled ahead, which takes a second.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from president_env.backends import cache
from president_env.backends.cache import SOURCES
from president_env.compiling import KERNEL_MODULES
from tests.helpers import ROOT

pytest.importorskip("numba")

PACKAGE = ROOT / "president_env"
COUNTING = """
from president_env.backends.jit import Kernel
from president_env.rules.cards import rank_counts

@Kernel
def count(cards: int) -> int:
    return rank_counts(cards)

print(count(7))
"""
TINY = "from president_env.backends.jit import Kernel\n@Kernel\ndef one(x: int) -> int: return x"
SHORT_SCRIPT = """
import sys, president_env as pe
print(pe.Engine(1).backend, pe.make_agent("tips").backend, "numba" in sys.modules)
"""
READY = "from president_env.backends.choice import runs_on_numba; print(runs_on_numba('auto'))"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"


class Copy:
    """Runs scripts on a copy of the package, whose cache is empty."""

    def __init__(self, folder):
        self.folder, self.package = folder, folder / "president_env"
        shutil.copytree(PACKAGE, self.package, ignore=shutil.ignore_patterns("president-*"))
        self.edit(
            "compiling.py", r"(?s)KERNEL_MODULES = \(.*?\)", 'KERNEL_MODULES = ["backends.tiny"]'
        )
        (self.package / "backends/tiny.py").write_text(TINY)
        self.environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        self.environment["XDG_CACHE_HOME"] = str(folder / "home")

    def edit(self, name, pattern, replacement):
        path = self.package / name
        text, count = re.subn(pattern, replacement, path.read_text("utf-8"))
        assert count == 1
        path.write_text(text, "utf-8")

    def start(self, code, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-W", "error::ResourceWarning", "-c", code]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **pipes, **options)

    def run(self, code):
        return self.result(self.start(code))

    def result(self, process):
        """What it printed, and whether it said, in one line, that it waited for the compiler."""
        out, err = process.communicate(timeout=120)
        assert process.returncode == 0, err
        assert re.fullmatch("(Compiling .*\n)?", err), err
        return out.strip(), bool(err)

    def compilers(self):
        found = psutil.process_iter(["cmdline", "cwd"])
        ours = (p for p in found if (p.info["cwd"] or "").startswith(str(self.folder)))
        return [p for p in ours if "president_env.compiling" in (p.info["cmdline"] or [])]

    def wait_for_the_compilers(self, but=0):
        deadline = time.monotonic() + 120
        while len(self.compilers()) > but:
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


def test_every_file_of_portable_code_is_watched_and_every_kernel_is_compiled_ahead():
    texts = {path: path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}
    portable = {path for path, text in texts.items() if "\n@portable" in text}
    kernels = {path for path, text in texts.items() if re.search(r"@Kernel|n Kernel\(", text)}
    assert len(portable) > 12
    assert portable | kernels <= {path for pattern in SOURCES for path in PACKAGE.glob(pattern)}
    assert kernels == {PACKAGE / f"{name.replace('.', '/')}.py" for name in KERNEL_MODULES}


@pytest.mark.slow
def test_workers_that_start_together_compile_once_and_an_edit_compiles_again(copy):
    noting = (
        "from president_env.backends.jit import Kernel; real = Kernel._compile\n"
        "Kernel._compile = lambda kernel: (print('compiled'), real(kernel))\n"
    )
    workers = [copy.start(noting + COUNTING) for _ in range(3)]
    assert sorted(copy.result(worker)[0] for worker in workers) == ["3", "3", "compiled\n3"]
    assert copy.run(COUNTING) == ("3", False)
    copy.edit("rules/cards.py", r"return \(pairs & 3", "return 1 + (pairs & 3")
    assert copy.run(COUNTING) == ("4", True)


@pytest.mark.slow
def test_a_file_that_was_cut_short_is_compiled_again_in_the_background(copy):
    copy.run("import president_env as pe; assert pe.precompile()")
    path = next(copy.package.glob("__pycache__/president-*/*.nbc"))
    path.write_bytes(path.read_bytes()[:1000])
    assert copy.run(READY) == ("False", False)
    copy.wait_for_the_compilers()
    assert copy.run(READY) == ("True", False)


@pytest.mark.slow
def test_a_short_script_starts_on_numpy_exits_first_and_leaves_the_cache_warm(copy):
    # The compiler goes on only once the scripts are gone.
    gate = "import time\n    while not os.path.exists('go'): time.sleep(0.02)"
    copy.edit("compiling.py", r"(?=    for name in KERNEL)", f"    {gate}\n")
    scripts = [copy.start(SHORT_SCRIPT) for _ in range(3)]
    assert [copy.result(script) for script in scripts] == [("numpy auto False", False)] * 3
    (folder,) = copy.package.glob("__pycache__/president-*")
    copy.wait_for_the_compilers(but=1)
    (compiler,) = copy.compilers()
    assert os.sched_getscheduler(compiler.pid) == os.SCHED_IDLE
    (folder / "go").touch()
    copy.wait_for_the_compilers()
    assert copy.run(READY) == ("True", False)


@pytest.mark.slow
def test_ctrl_c_ends_the_script_and_not_the_compiler(copy):
    sleeper = f"import signal; signal.signal(2, signal.default_int_handler)\n{READY}\n"
    script = copy.start(f"{sleeper}print(flush=True); signal.pause()", start_new_session=True)
    assert script.stdout.readline() == "False\n"
    os.killpg(script.pid, signal.SIGINT)
    assert "KeyboardInterrupt" in script.communicate(timeout=60)[1]
    copy.wait_for_the_compilers()
    assert copy.run(READY) == ("True", False)


def test_a_compiler_that_is_stuck_gives_up(copy):
    copy.edit("compiling.py", "LONGEST_RUN = 600", "LONGEST_RUN = 0.1")
    copy.edit("compiling.py", r"(?=    for name in KERNEL)", "    import time; time.sleep(200)\n")
    copy.run(READY)
    copy.wait_for_the_compilers()
    assert not list(copy.package.glob("__pycache__/president-*/*.nbc"))


def test_a_full_disk_is_no_error_except_to_whoever_asked_for_the_cache(copy):
    assert copy.run(FULL_DISK + COUNTING) == ("3", True)
    command = "import sys; from president_env.cli import main; sys.argv[1:] = ['compile']; main()"
    asked = copy.start(FULL_DISK + command)
    assert "Error: No compiled code was saved" in asked.communicate(timeout=120)[1]
    assert {path.suffix for path in copy.package.glob("__pycache__/president-*/*")} <= {".lock"}


@pytest.mark.slow
def test_a_read_only_install_uses_the_users_cache_or_else_none(copy):
    # A file in the folder's place stops even root from writing.
    shutil.rmtree(copy.package / "__pycache__", ignore_errors=True)
    (copy.package / "__pycache__").touch()
    assert [copy.run(COUNTING) for _ in range(2)] == [("3", True), ("3", False)]
    copy.environment["XDG_CACHE_HOME"] = os.devnull
    assert copy.run(f"{READY}\n{COUNTING}") == ("False\n3", True)


@pytest.mark.slow
def test_an_image_that_was_compiled_ahead_needs_no_writing(copy):
    copy.run("import president_env as pe; assert pe.precompile()")
    read_only = "from president_env.backends import cache; cache._can_write = lambda _: False\n"
    again = "; import president_env as pe; print(pe.precompile().parent.name)"
    assert copy.run(read_only + READY + again) == ("True\n__pycache__", False)


def test_numbas_own_file_of_settings_is_part_of_the_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NUMBA_CPU_NAME", raising=False)
    usual = cache.folder.__wrapped__().name
    assert cache.still_fits()
    (tmp_path / ".numba_config.yaml").write_text(f"cpu_name: generic\ncache_dir: {tmp_path}\n")
    by_file = cache.folder.__wrapped__()
    assert (cache.processor(), by_file.parent, cache.still_fits()) == (
        ("generic", ""),
        tmp_path,
        False,
    )
    (tmp_path / ".numba_config.yaml").write_text(f"cpu_name: haswell\ncache_dir: {tmp_path}\n")
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    assert cache.folder.__wrapped__().name == by_file.name != usual
