"""Programs that use a library which itself imports ONNX Runtime.

Each function loads its library, and returns what to do with the input of a given number.
"""

import shutil
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

from bench.applications.samples import noise, page, sentence, size
from bench.applications.streams import MINILM, VOICE

Job = Callable[[int], list[Any]]


def rapidocr(threads: int) -> Job:
    from rapidocr_onnxruntime import RapidOCR

    read = RapidOCR(intra_op_num_threads=threads)

    def job(number: int) -> list[Any]:
        lines, _ = read(page(size(number, 500, 1100), size(number, 600, 1300)))
        return [np.array([line[part] for line in lines]) for part in range(3)]

    return job


def piper(threads: int) -> Job:
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(hf_hub_download(*VOICE), hf_hub_download(VOICE[0], VOICE[1] + ".json"))
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    return lambda number: [
        chunk.audio_float_array for chunk in voice.synthesize(sentence(number, size(number, 4, 24)), steady)
    ]


def magika(threads: int) -> Job:
    from magika import Magika

    classifier = Magika()

    def job(number: int) -> list[Any]:
        line = ("# {}\nimport os\n", "<p>{}</p>\n", "/* {} */ int main(void);\n")[number % 3]
        found = classifier.identify_bytes((line.format(sentence(number, 9)) * (5 + number)).encode())
        return [np.array(str(found.output.label)), np.array(found.score)]

    return job


def silero(threads: int) -> Job:
    import torch
    from silero_vad import load_silero_vad

    detector = load_silero_vad(onnx=True)

    def job(number: int) -> list[Any]:
        time = np.arange(size(number, 20_000, 90_000), dtype=np.float32)
        sound = np.sin(time**1.2 / 40) * np.sin(time / 900) / 3 + noise(len(time)) / 50
        return [detector.audio_forward(torch.from_numpy(sound), 8000 if number % 4 == 3 else 16000).numpy()]

    return job


def optimum(threads: int) -> Job:
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer, pipeline

    with tempfile.TemporaryDirectory() as folder:
        for file in ("onnx/model.onnx", "config.json", "tokenizer.json", "tokenizer_config.json"):
            shutil.copy(hf_hub_download(MINILM, file), folder)
        model = ORTModelForFeatureExtraction.from_pretrained(folder)
        embed = pipeline("feature-extraction", model, tokenizer=AutoTokenizer.from_pretrained(folder))
    return lambda number: [np.array(embed(sentence(number, size(number, 3, 120))))]


LIBRARIES = {library.__name__: library for library in (rapidocr, piper, magika, silero, optimum)}
