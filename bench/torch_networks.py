"""Networks defined by torchvision and transformers, with seeded weights."""

from collections.abc import Callable
from pathlib import Path

import torch
import torchvision
import transformers

Inputs = dict[str, torch.Tensor]
Network = tuple[torch.nn.Module, Inputs]


def image_classifier(make: Callable[[], torch.nn.Module]) -> Network:
    model = make()
    # With their initial statistics the activations fade to zero, and any result would pass a check.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.uniform_(layer.weight, 0.5, 1.5)
            torch.nn.init.normal_(layer.bias, std=0.1)
    with torch.no_grad():
        model.train()(torch.randn(4, 3, 224, 224))
    return model, {"x": torch.randn(1, 3, 224, 224)}


class BertEncoder(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        config = transformers.BertConfig(attn_implementation="eager")
        self.bert = transformers.BertModel(config, add_pooling_layer=False)
        # Biases start as zeros, which an exporter may drop and a compiler may forget unnoticed.
        for name, parameter in self.bert.named_parameters():
            if name.endswith("bias"):
                torch.nn.init.normal_(parameter, std=0.02)
            elif "LayerNorm" in name:
                torch.nn.init.uniform_(parameter, 0.8, 1.2)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        hidden: torch.Tensor = self.bert(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        return hidden


def bert_base() -> Network:
    mask = torch.ones(1, 128, dtype=torch.int64)
    mask[:, 120:] = 0
    return BertEncoder(), {"input_ids": torch.randint(30000, (1, 128)), "attention_mask": mask}


NETWORKS: dict[str, Callable[[], Network]] = {
    "resnet50": lambda: image_classifier(torchvision.models.resnet50),
    "mobilenet-v2": lambda: image_classifier(torchvision.models.mobilenet_v2),
    "bert-base": bert_base,
}


def export(name: str, path: Path, *, legacy: bool) -> None:
    """Writes a network with PyTorch's default exporter, or with its TorchScript one."""
    torch.manual_seed(0)
    model, inputs = NETWORKS[name]()
    torch.onnx.export(
        model.eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=["y"],
        dynamo=not legacy,
        verbose=False,
    )
