"""Reads the kernel and the schedules of docs/guides/schedule-by-hand.md."""

import re

from bench import ROOT

PAGE = ROOT / "docs/guides/schedule-by-hand.md"


def code_blocks(text: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def read_steps() -> tuple[str, dict[str, str]]:
    """The kernel, and each schedule by the title of its section."""
    page = PAGE.read_text()
    [kernel] = code_blocks(page, "lw")
    steps = {}
    for section in page.split("\n## "):
        if blocks := code_blocks(section, "schedule"):
            [steps[section.partition("\n")[0]]] = blocks
    return kernel, steps


def is_template(schedule: str) -> bool:
    return re.search(r"^hole ", schedule, re.MULTILINE) is not None
