import subprocess
from pathlib import Path

import loopwright

ROOT = Path(__file__).parents[2]
BUILD = Path(loopwright.__file__).parents[2]


def output_of(*command):
    return subprocess.check_output(command, text=True)


def test_another_project_builds_against_the_installed_package(tmp_path):
    output_of("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename(tmp_path / "moved")
    output_of("cmake", "-S", ROOT / "examples/installed", "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", "example")
    assert str(prefix) in output_of("ldd", prefix / "bin/loopwright")
    assert "C[0, 0] = 3072" in output_of("example/tune_and_run", ROOT / "examples/matmul.lw")
