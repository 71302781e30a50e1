import subprocess
import sys

import pytest

from bench import ROOT
from bench.publish import page, results

TABLE = "## Speed\n| a |\n|---|\n| 1 |"


@pytest.fixture
def publish(tmp_path):
    def run(*words):
        places = ["--results", tmp_path / "results", "--page", tmp_path / "page.md"]
        command = [sys.executable, "-m", "bench.publish", *places, *words]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    return run


def test_the_page_is_up_to_date():
    template, stored = page.TEMPLATE.read_text(), results.load_all(results.FOLDER)
    assert set(stored) <= set(page.names_in(template))
    assert page.PAGE.read_text() == page.render(template, stored), "run python -m bench.publish"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="a result names its commit")
def test_a_result_is_shown_with_its_origin_and_a_missing_one_has_no_section(publish, tmp_path):
    done = publish("kernels", "--", "env", "ARGS=--time 0", "echo", TABLE)
    assert done.returncode == 0, done.stderr
    text = (tmp_path / "page.md").read_text()
    commit = results.git("rev-parse", "--short", "HEAD")
    for part in ("env ARGS='--time 0' echo", commit, results.describe_processor(), "### Speed\n| a |"):
        assert part in text
    assert "## Kernels from text" in text
    assert "## Rewriting" not in text


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="a result names its commit")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["kernels", "--", "sh", "-c", f"echo '{TABLE}'; exit 3"], "status 3"),
        (["kernels", "--", "echo", "done"], "no Markdown table"),
        (["kernel", "--", "echo", TABLE], "invalid choice"),
        (["kernels"], "both a name and a command"),
    ],
)
def test_nothing_is_stored_after_a_failure(publish, tmp_path, words, message):
    done = publish(*words)
    assert done.returncode != 0
    assert message in done.stderr
    assert not (tmp_path / "results").exists()
