"""Files as users name and save them."""

import gzip
import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

import loopwright as lw
from command import PROGRAM, error_of, json_of, text_of

A, B = np.arange(4, dtype=np.float32), np.full(4, 10, np.float32)


@pytest.fixture
def kernel():
    Path("k.lw").write_text("input A: f32[4]\ninput B: f32[4]\noutput Y[i < 4] = A[i] - B[i]\n")
    return "k.lw"


def result_of(*arguments):
    text_of("run", *arguments)
    return np.load("Y.npy").tolist()


def test_extensions_may_be_in_any_case(kernel, dense):
    shutil.copy(kernel, "K.LW")
    assert lw.InferenceSession("K.LW").run(None, {"A": A, "B": B})[0].tolist() == (A - B).tolist()
    assert json_of("verify", shutil.copy(dense, "NET.Onnx"))["matches"]
    text_of("compile", "K.LW", "-o", "libk.A")
    assert Path("libk.A").read_bytes().startswith(b"!<arch>")
    space = {"TuningParameters": [{"Name": "x", "Type": "int", "Values": "[1]"}]}
    Path("P.JSON").write_text(json.dumps({"ConfigurationSpace": space}))
    text_of("autotune", "P.JSON", "--run", "true", "-o", "R.JSON.GZ")
    assert len(json.loads(gzip.decompress(Path("R.JSON.GZ").read_bytes()))["results"]) == 1


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_inputs_by_name_or_its_only_array(kernel, save):
    save("all.npz", B=B, labels=np.array(["not", "numbers"]), A=A)
    save("one.npz", 2 * B)
    shutil.copy("all.npz", "seed=1.NPZ")
    assert result_of(kernel, "--input", "all.npz") == (A - B).tolist()
    assert result_of(kernel, "--input", "A=all.npz", "--input", "B=one.npz") == (A - 2 * B).tolist()
    assert result_of(kernel, "--input", "seed=1.NPZ") == (A - B).tolist()
    Path("Y.npy").unlink()
    subprocess.run(
        [PROGRAM, "run", kernel, "--input", "/dev/stdin"], input=Path("all.npz").read_bytes(), check=True
    )
    assert np.load("Y.npy").tolist() == (A - B).tolist()


def test_what_is_wrong_with_an_archive_is_named(kernel):
    np.savez("other.npz", P=A, Q=B)
    assert "no array named 'A', only 'P', 'Q'" in error_of("run", kernel, "--input", "A=other.npz")
    assert "no array named 'A' or 'B'" in error_of("run", kernel, "--input", "other.npz")
    np.savez("all.npz", A=A, B=B)
    assert "given twice" in error_of("run", kernel, "--input", "all.npz", "--input", "A=all.npz", status=2)
    whole = Path("all.npz").read_bytes()
    Path("cut.npz").write_bytes(whole[:200])
    assert "nor a whole .npz file" in error_of("run", kernel, "--input", "cut.npz")
    Path("flipped.npz").write_bytes(whole.replace(B.tobytes(), A.tobytes()))
    assert "its array 'B': CRC error" in error_of("run", kernel, "--input", "flipped.npz")
    with zipfile.ZipFile("weights.pt", "w") as archive:
        archive.writestr("data.pkl", "")
    assert "no .npy arrays" in error_of("run", kernel, "--input", "A=weights.pt")
    np.save("a.npy", A)
    assert "needs a name" in error_of("run", kernel, "--input", "a.npy", status=2)


@pytest.mark.parametrize(("given", "folder"), [("Y.npy", "."), ("link.npy", "."), ("./Y.npy", "new/..")])
def test_run_never_overwrites_its_own_input(kernel, given, folder):
    np.save("Y.npy", A)
    np.save("b.npy", B)
    Path("link.npy").symlink_to("Y.npy")
    command = ("run", kernel, "--input", f"A={given}", "--input", "B=b.npy", "--output-dir")
    assert "would overwrite the input file" in error_of(*command, folder)
    text_of(*command, "out")
    assert (np.load("Y.npy").tolist(), np.load("out/Y.npy").tolist()) == (A.tolist(), (A - B).tolist())
