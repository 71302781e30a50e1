"""Forks, Ctrl-C and tight limits. Each case runs in its own process, which a failure would hang or kill."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx
import pytest

from command import PATIENCE_SECONDS, PROGRAM
from onnx_graphs import integers, model_of, node, noise

PRELUDE = """
import os, resource, signal, threading, time
from pathlib import Path
import numpy as np
import loopwright as lw

def ones(*shape):
    return {"x": np.ones(shape, np.float32)}

def leave_room(megabytes, limit=resource.RLIMIT_AS):
    field = "VmSize" if limit == resource.RLIMIT_AS else "VmData"
    used = int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) << 10
    resource.setrlimit(limit, (used + (megabytes << 20), resource.RLIM_INFINITY))
"""
DEEP_KERNEL = "input A: f32[8]\noutput B[i < 8] = " + "abs(1 + " * 120 + "A[i]" + ")" * 120 + "\n"


def output_of(*command, limit=":"):
    shell = ["sh", "-c", f'{limit}; exec "$@"', "sh", *command]
    done = subprocess.run(shell, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert done.returncode == 0, done.stderr
    return done.stdout


def printed_by(script, limit=":"):
    return output_of(sys.executable, "-c", PRELUDE + textwrap.dedent(script), limit=limit).splitlines()


@pytest.fixture
def many_layers():
    """Each layer is a kernel of its own to compile. The batch is open."""
    names = ["x", *(f"v{i}" for i in range(59)), "y"]
    nodes = [node("Conv", [names[i], f"w{i}"], [names[i + 1]]) for i in range(60)]
    weights = {f"w{i}": np.full((17 + i, 16 + i, 1, 1), 1 / (16 + i), np.float32) for i in range(60)}
    model = model_of(nodes, {"x": noise(1, 16, 7, 7)}, weights)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(model, "layers.onnx")


def test_a_child_can_compile_whatever_other_threads_were_doing(dynamic, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_CODE_CACHE", "off")
    statuses = printed_by("""
        session = lw.InferenceSession("dynamic.onnx", db="t.db")
        expected = session.run(None, ones(1, 40))[0][0]
        done = threading.Event()

        def run(rows):
            return np.allclose(session.run(None, ones(rows, 40))[0], expected, atol=1e-4)

        def keep(job):
            while not done.is_set():
                job()

        sizes = iter(range(10, 10**6))
        jobs = [
            lambda: [run(rows) for rows in [next(sizes)] * 4],
            lambda: lw.InferenceSession("dynamic.onnx", dims={"batch": 3}),
            lambda: lw.tune("dynamic.onnx", dims={"batch": 2}, trials=2, db="t.db", progress=False),
        ]
        threads = [threading.Thread(target=keep, args=(job,)) for job in jobs]
        for thread in threads:
            thread.start()
        for _ in range(8):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(0 if all(run(7) for _ in range(4)) else 1)
            print(os.waitpid(child, 0)[1])
        done.set()
    """)
    assert statuses == ["0"] * 8


@pytest.mark.usefixtures("many_layers")
def test_ctrl_c_stops_a_compilation_and_the_session_still_works():
    assert printed_by("""
        def press_after_the_first_kernel():
            while not list(Path("cache").rglob("*.lwcode")):
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        session = lw.InferenceSession("layers.onnx", threads=1)
        threading.Thread(target=press_after_the_first_kernel).start()
        try:
            session.run(None, ones(1, 16, 7, 7))
        except KeyboardInterrupt:
            print(session.compilations)
        print(np.allclose(session.run(None, ones(1, 16, 7, 7))[0], 1, atol=1e-4))
    """) == ["0", "True"]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "endless",
    [
        "output Y[i < 4096] = max(j < 16384, k < 16384) X[i] * X[j] - X[k]",
        "output Y[i < 1] = max(k < 1000000000000) sin(X[i] + f32(k))",
    ],
)
def test_ctrl_c_stops_a_run_inside_one_kernel(endless, threads):
    assert (
        printed_by(f"""
        endless = lw.kernel("input X: f32[16384]\\n{endless}", threads={threads})
        for _ in range(2):
            try:
                threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
                endless(np.ones(16384, np.float32))
            except KeyboardInterrupt:
                print("stopped")
    """)
        == ["stopped"] * 2
    )


def test_a_signal_handler_that_returns_lets_the_work_go_on(dynamic):
    assert printed_by("""
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        print(lw.InferenceSession("dynamic.onnx").run(None, ones(3, 40))[0].shape)
        signal.setitimer(signal.ITIMER_REAL, 0)
    """) == ["(3, 56)"]


def test_a_thread_with_a_small_stack_can_compile_and_tune():
    Path("deep.lw").write_text(DEEP_KERNEL)
    assert printed_by("""
        def work():
            session = lw.InferenceSession("deep.lw")
            print(session.run(None, {"A": np.ones(8, np.float32)})[0][0])
            print(lw.tune("deep.lw", trials=1, progress=False).failed_trials)

        threading.stack_size(64 << 10)
        threading.Thread(target=work).start()
    """) == ["121.0", "0"]


@pytest.mark.parametrize(
    "verb",
    ["verify", "show --assembly", "tune --trials 2", "compile -o libdeep.so", "report -o deep.html"],
)
def test_the_command_works_under_a_small_stack_limit(verb):
    Path("deep.lw").write_text(DEEP_KERNEL)
    assert "{" in output_of(PROGRAM, *verb.split(), "deep.lw", "--json", limit="ulimit -S -s 128")


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_too_little_memory_is_an_error_after_which_compiling_works(convnet, limit, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_CODE_CACHE", "off")
    outcomes = printed_by(f"""
        for megabytes in (1, 8, 20, 34, 42, 50, 70, 150, 200, 320, 1000):
            leave_room(megabytes, resource.{limit})
            try:
                lw.InferenceSession("convnet.onnx", threads=2)
                print("compiled")
            except lw.Error as error:
                print(str(error).partition(":")[0])
    """)
    assert (outcomes[0], outcomes[-1]) == ("out of memory", "compiled")
    assert set(outcomes) == {"out of memory", "compiled"}


def test_compile_names_its_size_limit_without_the_memory_to_pack():
    # The slices overlap, so 16 MB of weights are packed into over 2 GB.
    weights, nodes = {"w": np.ones((2200, 2048), np.float32)}, []
    for i in range(130):
        weights |= {f"from{i}": integers(i), f"to{i}": integers(i + 2048)}
        nodes += [
            node("Slice", ["w", f"from{i}", f"to{i}"], [f"w{i}"]),
            node("MatMul", [f"v{i}", f"w{i}"], [f"v{i + 1}"]),
        ]
    onnx.save(model_of(nodes, {"v0": noise(64, 2048)}, weights, outputs=["v130"]), "large.onnx")
    command = [
        "sh",
        "-c",
        'ulimit -v 1500000; exec "$0" compile large.onnx -o liblarge.so --threads 1',
        PROGRAM,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert "more than a library's limit of 2000 MB" in done.stderr
