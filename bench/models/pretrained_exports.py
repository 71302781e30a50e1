"""Pretrained transformers from Hugging Face, as PyTorch exports them."""

from pathlib import Path

import torch
import transformers
from torch import nn


class FirstOutput(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        first: torch.Tensor = self.model(x)[0]
        return first


def export_fixed(model: nn.Module, x: torch.Tensor, path: Path) -> None:
    torch.onnx.export(
        FirstOutput(model).eval(), (x,), path, input_names=["x"], output_names=["y"], verbose=False
    )


def vit(path: Path) -> None:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    export_fixed(model, torch.zeros(1, 3, 224, 224), path)


def whisper_encoder(path: Path) -> None:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    export_fixed(model, torch.zeros(1, 80, 3000), path)


class Decoder(nn.Module):
    """Takes and returns its cache as plain tensors: the keys and the values of each layer in turn."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, tokens: torch.Tensor, mask: torch.Tensor, past: list[torch.Tensor]
    ) -> list[torch.Tensor]:
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        logits = self.model(input_ids=tokens, attention_mask=mask, past_key_values=cache).logits
        return [logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))]


def distilgpt2(path: Path) -> None:
    model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    config = model.config
    parts = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]
    past = [torch.zeros(2, config.n_head, 5, config.n_embd // config.n_head) for _ in parts]
    torch.onnx.export(
        Decoder(model).eval(),
        (torch.ones(2, 3, dtype=torch.int64), torch.ones(2, 8, dtype=torch.int64), past),
        path,
        input_names=["input_ids", "attention_mask", *(f"past.{part}" for part in parts)],
        output_names=["logits", *(f"present.{part}" for part in parts)],
        dynamic_shapes=(
            {0: "batch", 1: "length"},
            {0: "batch", 1: "total_length"},
            [{0: "batch", 2: "past_length"} for _ in parts],
        ),
        verbose=False,
    )
