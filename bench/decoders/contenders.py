"""Each contender takes tokens and gives the logits of the last."""

import json
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]

# The peers set aside a cache for this many tokens.
CONTEXT = 256


class Contender(Protocol):
    def reset(self) -> None: ...
    def step(self, ids: list[int]) -> Logits: ...


class GenAI:
    def __init__(self, folder: Path, threads: int) -> None:
        import onnxruntime_genai

        self.library = onnxruntime_genai
        config = self.library.Config(str(folder))
        config.overlay(
            json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}})
        )
        self.model = self.library.Model(config)
        self.reset()

    def reset(self) -> None:
        parameters = self.library.GeneratorParams(self.model)
        parameters.set_search_options(max_length=CONTEXT)
        self.generator = self.library.Generator(self.model, parameters)

    def step(self, ids: list[int]) -> Logits:
        self.generator.append_tokens(np.array(ids, np.int32))
        logits: Logits = self.generator.get_logits().ravel()
        return logits


class LlamaCpp:
    def __init__(self, file: Path, threads: int) -> None:
        import llama_cpp

        self.library = llama_cpp
        self.model = llama_cpp.Llama(
            str(file), n_ctx=CONTEXT, n_threads=threads, n_threads_batch=threads, verbose=False
        )

    def reset(self) -> None:
        self.model.reset()

    def step(self, ids: list[int]) -> Logits:
        self.model.eval(ids)
        return np.ctypeslib.as_array(
            self.library.llama_get_logits_ith(self.model.ctx, -1), (self.model.n_vocab(),)
        )


class RuntimeSession:
    """ONNX Runtime itself, as the reference."""

    def __init__(self, file: Path, head_size: int) -> None:
        import onnxruntime

        self.session = onnxruntime.InferenceSession(file)
        caches = [each for each in self.session.get_inputs() if len(each.shape) == 4]
        self.empty = {each.name: np.zeros((1, each.shape[1], 0, head_size), np.float32) for each in caches}
        self.reset()

    def reset(self) -> None:
        self.past: dict[str, Any] = self.empty
        self.length = 0

    def step(self, ids: list[int]) -> Logits:
        self.length += len(ids)
        feed = {
            "input_ids": np.array([ids]),
            "attention_mask": np.ones((1, self.length), np.int64),
            **self.past,
        }
        logits, *present = self.session.run(None, feed)
        self.past = dict(zip(self.past, present, strict=True))
        last: Logits = logits[0, -1]
        return last
