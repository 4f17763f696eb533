"""The models that come out of PyTorch."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
import torchvision
from torch import Tensor, nn

from bench import networks


def save(model: nn.Module, inputs: dict[str, Tensor], outputs: Sequence[str], path: Path) -> None:
    """Exports with batch norm left as nodes. Inputs of rank 2 are token sequences."""
    axes = {name: {0: "batch"} for name in (*inputs, *outputs)}
    for name, example in inputs.items():
        if example.dim() == 2:
            axes[name][1] = "sequence"
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )


def textured_images(count: int, size: int) -> Tensor:
    """Noise at several scales, which is nearer to photographs than white noise is."""
    layers = [torch.randn(count, 3, cells, cells) for cells in (1, 4, 16, 64, size)]
    resized = [nn.functional.interpolate(x, size, mode="bilinear") for x in layers]
    return torch.stack(resized).sum(0) * 0.6


def randomize(model: nn.Module, images: Tensor) -> None:
    """Gives random weights under which each layer's output on `images` has about unit size.

    Batch norm removes only a little of the mean: centred, deep random networks magnify any
    rounding, which trained ones do not.
    """

    def rescale(layer: nn.Module, _: object, output: Tensor) -> Tensor:
        size = output.square().mean().sqrt()
        for parameter in layer.parameters():
            parameter /= size
        return output / size

    def measure(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        norm.running_mean.copy_(inputs[0].mean((0, 2, 3)) * 0.15)
        norm.running_var.copy_(inputs[0].var((0, 2, 3)) * 0.5 + 0.5)

    hooks = []
    with torch.no_grad():
        for layer in model.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
                if layer.bias is not None:
                    nn.init.normal_(layer.bias, std=0.1)
                hooks.append(layer.register_forward_hook(rescale))
            elif isinstance(layer, nn.BatchNorm2d):
                nn.init.uniform_(layer.weight, 0.7, 1.3)
                nn.init.normal_(layer.bias, mean=0.2, std=0.2)
                hooks.append(layer.register_forward_pre_hook(measure))
        # Trained residual branches add small corrections; full-sized ones would be chaotic.
        for layer in model.modules():
            if isinstance(layer, networks.Residual):
                for parameter in layer.body[-1][1].parameters():
                    parameter *= 0.2
        model.eval()(images)
    for hook in hooks:
        hook.remove()


def export_random(
    make: Callable[[], nn.Module],
    path: Path,
    outputs: Sequence[str] = ("logits",),
    size: int = 224,
    examples: int = 2,
) -> None:
    torch.manual_seed(0)
    model, images = make(), textured_images(examples, size)
    randomize(model, images)
    save(model, {"input": images[:1]}, outputs, path)


def export_resnet50(path: Path) -> None:
    import timm

    model = timm.create_model("resnet50.a1_in1k", pretrained=True)
    save(model, {"input": torch.zeros(1, 3, 224, 224)}, ["logits"], path)


class Logits(nn.Module):
    """A transformers classifier as a function from positional inputs to one tensor."""

    def __init__(self, model: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(**dict(zip(self.names, inputs, strict=True))).logits


def export_transformer(kind: str, repository: str, inputs: dict[str, Tensor], path: Path) -> None:
    import transformers

    model = getattr(transformers, kind).from_pretrained(repository, attn_implementation="eager")
    save(Logits(model, list(inputs)), inputs, ["logits"], path)


EXPORTERS: dict[str, Callable[[Path], None]] = {
    "resnet50": export_resnet50,
    "vgg19": partial(export_random, torchvision.models.vgg19),
    "googlenet": partial(
        export_random, partial(torchvision.models.googlenet, aux_logits=False, init_weights=False)
    ),
    "googlenet_lrn": partial(export_random, networks.GoogLeNet, outputs=("logits", "aux1", "aux2")),
    "mobilenet_v2": partial(export_random, torchvision.models.mobilenet_v2),
    # Its gates see one value for each image and channel, so scaling them takes more images.
    "mobilenet_v3": partial(export_random, torchvision.models.mobilenet_v3_large, examples=32),
    "yolov3": partial(
        export_random, networks.YoloV3, outputs=("head32", "head16", "head8"), size=416
    ),
    "vit": partial(
        export_transformer,
        "AutoModelForImageClassification",
        "google/vit-base-patch16-224",
        {"pixel_values": torch.zeros(2, 3, 224, 224)},
    ),
    "distilbert_sst2": partial(
        export_transformer,
        "AutoModelForSequenceClassification",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        # The example has padding, so that tracing takes the path that applies the mask.
        {
            "input_ids": torch.ones(2, 8, dtype=torch.int64),
            "attention_mask": torch.ones(2, 8, dtype=torch.int64).tril(6),
        },
    ),
}
