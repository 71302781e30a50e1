"""TenSet's networks from torchvision and transformers, with seeded weights, and two pretrained ones."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import torch
import torchvision
import transformers
from torch import nn

Inputs = dict[str, torch.Tensor]
Network = tuple[nn.Module, Inputs]

IMAGE = (3, 224, 224)
TOKENS = 128


def calibrated(make: Callable[[], nn.Module], shape: tuple[int, ...], batch: int) -> Network:
    model = make()
    # With their initial statistics the activations fade to zero, and any result would pass a check.
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            layer.momentum = 1.0
            nn.init.uniform_(layer.weight, 0.5, 1.5)
            nn.init.normal_(layer.bias, std=0.1)
    with torch.no_grad():
        model.train()(torch.randn(4, *shape))
    return model, {"x": torch.randn(batch, *shape)}


def dcgan_generator() -> nn.Module:
    """From a code of 100 numbers to an image of 64 x 64."""
    widths = [100, 512, 256, 128, 64]
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        stride, padding = (2, 1) if layers else (1, 0)
        layers += [nn.ConvTranspose2d(inputs, outputs, 4, stride, padding, bias=False)]
        layers += [nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.ConvTranspose2d(widths[-1], 3, 4, 2, 1, bias=False), nn.Tanh())


class BertEncoder(nn.Module):
    def __init__(self, bert: nn.Module) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        hidden: torch.Tensor = self.bert(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        return hidden


def tokens(batch: int) -> Inputs:
    mask = torch.ones(batch, TOKENS, dtype=torch.int64)
    mask[:, 120:] = 0
    return {"input_ids": torch.randint(30000, (batch, TOKENS)), "attention_mask": mask}


def bert(layers: int, width: int, batch: int) -> Network:
    config = transformers.BertConfig(
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=width // 64,
        intermediate_size=4 * width,
        attn_implementation="eager",
    )
    model = transformers.BertModel(config, add_pooling_layer=False)
    # Biases start as zeros, which an exporter may drop and a compiler may forget unnoticed.
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            nn.init.normal_(parameter, std=0.02)
        elif "LayerNorm" in name:
            nn.init.uniform_(parameter, 0.8, 1.2)
    return BertEncoder(model), tokens(batch)


def pretrained_bert(batch: int) -> Network:
    model = transformers.BertModel.from_pretrained("google-bert/bert-base-uncased", add_pooling_layer=False)
    return BertEncoder(model), tokens(batch)


def pretrained_resnet50(batch: int) -> Network:
    import timm  # takes seconds

    model = timm.create_model("hf-hub:timm/resnet50.a1_in1k", pretrained=True)
    return model, {"x": torch.randn(batch, *IMAGE)}


models = torchvision.models
NETWORKS: dict[str, Callable[[int], Network]] = {
    "resnet18": partial(calibrated, models.resnet18, IMAGE),
    "resnet50": partial(calibrated, models.resnet50, IMAGE),
    "wide-resnet50": partial(calibrated, models.wide_resnet50_2, IMAGE),
    "resnext50": partial(calibrated, models.resnext50_32x4d, IMAGE),
    "mobilenet-v2": partial(calibrated, models.mobilenet_v2, IMAGE),
    "mobilenet-v3": partial(calibrated, models.mobilenet_v3_large, IMAGE),
    "mnasnet": partial(calibrated, models.mnasnet1_0, IMAGE),
    "densenet121": partial(calibrated, models.densenet121, IMAGE),
    "inception-v3": partial(
        calibrated, partial(models.inception_v3, aux_logits=False, init_weights=False), (3, 299, 299)
    ),
    "resnet3d-18": partial(calibrated, models.video.r3d_18, (3, 16, 112, 112)),
    "dcgan": partial(calibrated, dcgan_generator, (100, 1, 1)),
    "bert-tiny": partial(bert, 2, 128),
    "bert-medium": partial(bert, 8, 512),
    "bert-base": partial(bert, 12, 768),
    "bert-large": partial(bert, 24, 1024),
    "resnet50-pretrained": pretrained_resnet50,
    "bert-base-pretrained": pretrained_bert,
}


def build(name: str, batch: int = 1) -> Network:
    """The same weights at every call."""
    torch.manual_seed(0)
    model, inputs = NETWORKS[name](batch)
    return model.eval(), inputs


def build_for_speed(name: str) -> nn.Module:
    """The network with the layout and the attention that PyTorch recommends for a CPU."""
    model, inputs = build(name)
    if isinstance(model, BertEncoder):
        model.bert.set_attn_implementation("sdpa")
        return model
    return model.to(memory_format=torch.channels_last if inputs["x"].ndim == 4 else torch.channels_last_3d)


def export(name: str, path: Path, *, legacy: bool, batch: int = 1) -> None:
    """Writes a network with PyTorch's default exporter, or with its TorchScript one."""
    model, inputs = build(name, batch)
    torch.onnx.export(
        model,
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=["y"],
        dynamo=not legacy,
        verbose=False,
    )


def export_with_open_sizes(name: str, path: Path) -> None:
    """With the dimension `batch`, and `size` for a sequence's length or an image's sides."""
    model, inputs = build(name)
    axes = {
        key: {0: "batch", value.ndim - 1: "size"} | ({value.ndim - 2: "size"} if value.ndim > 2 else {})
        for key, value in inputs.items()
    }
    torch.onnx.export(
        model, tuple(inputs.values()), path, input_names=list(inputs), dynamic_axes=axes, dynamo=False
    )
