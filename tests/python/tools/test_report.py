"""The HTML report, from the command and from Python."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
from onnx import helper

import loopwright as lw
import small_models
from command import error_of, json_of, text_of

KERNEL = """input Pixels: f32[64, 256]
output Bright[row < 64, column < 256] = 2 * Pixels[row, column]
"""
TEMPLATE = """hole Rows in 1..48
split Bright.row by Rows into band, line
"""


def read(file="report.html"):
    """The page is well-formed XML too, which lets a strict parser check its encoding and its escaping."""
    page = ElementTree.parse(file).getroot()
    for element in page.iter():
        assert element.tag not in ("script", "img", "link")
        assert not any(name == "src" or name.startswith("on") for name in element.attrib)
        assert element.get("href", "#").startswith("#")
    return page


def words(element):
    return " ".join("".join(element.itertext()).split())


@pytest.fixture
def kernel():
    Path("bright.lw").write_text(KERNEL)
    return "bright.lw"


def test_an_untuned_network_has_all_but_the_tuning(convnet):
    result = json_of("report", convnet, "--db", "none.db")
    assert (result["file"], result["trials"], result["speedup"]) == ("report.html", 0, 1)
    assert result["latency_ms"] > 0
    assert not Path("none.db").exists()
    page = read()
    assert "loopwright tune MODEL" in words(page)
    tasks = json_of("show", convnet, "--schedule")["tasks"]
    assert sorted(map(words, page.findall(".//tbody//a"))) == sorted(task["name"] for task in tasks)
    schedules = [block.text for block in page.findall(".//pre[@class='schedule']")]
    assert sorted(schedules) == sorted(task["schedule"] for task in tasks)
    assert len(page.findall(".//circle")) == len(tasks)


def test_a_template_gets_its_curve_its_predictions_and_its_winner(kernel):
    Path("bands").write_text(TEMPLATE)
    options = {"db": "a.db", "threads": 1, "schedule_file": "bands"}
    lw.tune(kernel, trials=1, progress=False, **options)
    text_of("db", "export", "a.jsonl", "--db", "a.db")
    # A withdrawal may follow.
    header, sample, *_ = map(json.loads, Path("a.jsonl").read_text().splitlines())
    records = [
        sample
        | {
            "schedule": f"split Bright.row by {rows} into band, line\n",
            "status": "accepted" if rows % 8 == 0 else "measured",
            "gain": 1 + rows / 40,
            "measured_at": rows * 100_000,
        }
        for rows in range(2, 42)
    ]
    lines = [header | {"records": len(records)}, *records]
    Path("b.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    text_of("db", "import", "b.jsonl", "--db", "b.db")
    before = Path("b.db").read_bytes()

    result = lw.write_report(kernel, Path("page.html"), **options | {"db": "b.db"})
    assert (result.trials, result.speedup) == (40, pytest.approx(2))
    assert Path("b.db").read_bytes() == before
    page = read("page.html")
    assert "in 4.00 s" in words(page.find(".//header"))
    assert len(page.findall(".//polyline[@class='curve']")) == 2
    assert len(page.findall(".//circle[@class='trial']")) == 40
    assert page.find(".//pre[@class='schedule']").text == "split Bright.row by 40 into band, line\n"

    lw.write_report(kernel, "page.html", **options | {"db": "b.db", "threads": 2})
    assert "another target or number of threads" in words(read("page.html"))


def test_a_kernel_keeps_its_names_and_an_html_page_is_replaced(kernel):
    lw.tune(kernel, trials=3, progress=False)
    Path("old.html").write_text("\ufeff\r\n<HTML><p>old", encoding="utf-8")
    assert "from 3 trials" in text_of("report", kernel, "-o", "old.html")
    page = read("old.html")
    assert "Bright.column" in page.find(".//pre[@class='schedule']").text
    assert "too few" in words(page)
    assert not list(Path().glob("*.partial"))


def test_a_fixed_schedule_has_nothing_to_tune(kernel):
    Path(kernel).write_text(KERNEL + "schedule:\n")
    lw.write_report(kernel, "report.html")
    assert "nothing to tune" in words(read())


def test_names_stay_text():
    name = "</title></svg><script>alert(1)</script>\"' onclick='&amp;{}"
    nodes = [helper.make_node("Exp", ["x"], ["y"], name=name + "####")]
    saved = small_models.save(Path("net.onnx"), nodes, {"x": (8, 8)}, {"y": (8, 8)})
    model = Path(os.fsdecode(b"<img src=x onerror='1'>\"&\xff\n.onnx"))
    model.write_bytes(saved.read_bytes().replace(b"####", b"\xc0\xbc\x1b\x00"))
    lw.write_report(model, "report.html")
    page = read()
    assert page.find(".//h1/bdi").text == "<img src=x onerror='1'>\"&\\xff\n.onnx"
    assert page.find(".//details//p/bdi").text == name + r"\xc0\xbc\x1b\x00"


def test_nothing_but_html_is_replaced(kernel):
    Path("notes.txt").write_text("<notes>")
    Path("plain").touch()
    Path("link.html").symlink_to(kernel)
    os.mkfifo("pipe")
    for output, cause in {
        "link.html": "it is the model",
        "./new.db": "it is the database",
        "plain": "it is the schedule file",
        "notes.txt": "not an HTML page",
        "pipe": "not an ordinary file",
        ".": "not an ordinary file",
        "missing/report.html": "No such file",
    }.items():
        assert cause in error_of("report", kernel, "--db", "new.db", "--schedule-file", "plain", "-o", output)
    assert [Path(name).read_text() for name in (kernel, "notes.txt", "plain")] == [KERNEL, "<notes>", ""]
    assert not Path("new.db").exists()
    assert "empty" in error_of("report", kernel, "-o", "", status=2)


def test_a_failure_leaves_the_earlier_report(dynamic):
    Path("report.html").write_text("<!doctype html>earlier")
    assert "--dim" in error_of("report", dynamic)
    assert Path("report.html").read_text() == "<!doctype html>earlier"
    with pytest.raises(TypeError, match="file must be a path"):
        lw.write_report(dynamic, None)
