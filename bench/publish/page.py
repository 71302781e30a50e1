"""Fills the template of docs/performance.md.

A line `{{NAME}}` stands for the result of that name. If that is missing, its whole `##` section is left out.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from bench import ROOT
from bench.publish.results import Result

TEMPLATE = Path(__file__).with_name("performance.md.in")
PAGE = ROOT / "docs/performance.md"
PLACE = re.compile(r"^\{\{([\w-]+)\}\}$", re.MULTILINE)


def names_in(template: str) -> list[str]:
    return PLACE.findall(template)


def result_text(result: Result) -> str:
    origin = "Recorded in" if result.copied else "Measured at"
    changes = " with local changes" if result.modified else ""
    caption = f"{origin} commit `{result.commit}`{changes}. Processor: {result.processor}."
    # The output's own headings go below the section's.
    output = [re.sub(r"^#+ ", "### ", line) for line in result.output]
    return "\n".join(["```sh", result.command, "```", "", caption, "", *output])


def render(template: str, results: Mapping[str, Result]) -> str:
    sections = re.split(r"^(?=## )", template, flags=re.MULTILINE)
    kept = "".join(section for section in sections if all(name in results for name in names_in(section)))
    return PLACE.sub(lambda place: result_text(results[place[1]]), kept).rstrip() + "\n"
