"""Runs the `loopwright` program as a user would."""

import json
import subprocess
import time
from pathlib import Path

import loopwright

PROGRAM = Path(loopwright.__file__).with_name("loopwright")
DOCS = Path(__file__).parents[2] / "docs"
# Only a bound on a test that has already gone wrong.
PATIENCE_SECONDS = 120


def call(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def text_of(*arguments):
    result = call(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def json_of(*arguments):
    return json.loads(text_of(*arguments, "--json"))


def error_of(*arguments, status=1):
    """The one line that the command must fail with."""
    result = call(*arguments)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    [line] = result.stderr.splitlines()
    assert line.startswith("loopwright: ")
    return line


def records_in(db):
    return json_of("db", "list", "--db", db)["records"]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
