"""A benchmark's output, with what it takes to repeat it. Each is a JSON file in bench/results."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import ROOT
from bench.common.paired import processor_name

FOLDER = ROOT / "bench/results"
# Publishing one result changes these, and must not cast doubt on the next.
NOT_CODE = [":!docs", ":!bench/results", ":!*.md", ":!*.md.in"]
VECTOR_FLAGS = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "NEON"}


class PublishError(Exception):
    """A result cannot be measured or read."""


@dataclass(frozen=True)
class Result:
    command: str
    commit: str
    processor: str
    # Markdown, line by line so that a change shows in a diff.
    output: list[str]
    # Whether the code differed from the commit.
    modified: bool = False
    # Whether it was copied from that commit's manual, and may be shorter than what the command prints.
    copied: bool = False


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def describe_processor() -> str:
    """A virtual machine's processor often has a bare name, so this adds what tells generations apart."""
    fields = dict(re.findall(r"^(\S.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    flags = fields.get("flags", fields.get("Features", "")).split()
    details = [
        f"{key.removeprefix('cpu ')} {fields[key]}" for key in ("cpu family", "model") if key in fields
    ]
    details += [name for flag, name in VECTOR_FLAGS.items() if flag in flags][:1]
    name = f"{processor_name()} ({', '.join(details)})" if details else processor_name()
    return f"{name}, {len(os.sched_getaffinity(0))} logical CPUs"


def as_typed(command: Sequence[str]) -> str:
    """Like shlex.join, but with ARGS='a b' in place of 'ARGS=a b'."""
    return " ".join(
        setting[1] + shlex.quote(setting[2])
        if (setting := re.fullmatch(r"(\w+=)(.+)", word))
        else shlex.quote(word)
        for word in command
    )


def measure(command: Sequence[str], shown_as: str | None) -> Result:
    commit = git("rev-parse", "--short", "HEAD")
    modified = bool(git("status", "--porcelain", "--untracked-files=no", "--", *NOT_CODE))
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    print(done.stdout, end="")
    if done.returncode != 0:
        raise PublishError(f"the command ended with status {done.returncode}, so nothing is stored")
    output = done.stdout.strip().splitlines()
    if not any(line.startswith("|") for line in output):
        raise PublishError("the command printed no Markdown table, so nothing is stored")
    return Result(shown_as or as_typed(command), commit, describe_processor(), output, modified)


def save(result: Result, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(asdict(result), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def load(file: Path) -> Result:
    try:
        return Result(**json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise PublishError(f"{file} is not a result: {error}") from None


def load_all(folder: Path) -> dict[str, Result]:
    return {file.stem: load(file) for file in sorted(folder.glob("*.json"))}
