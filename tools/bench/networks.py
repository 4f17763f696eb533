"""Two networks that torchvision lacks: the original GoogLeNet, and YOLOv3."""

import torch
from torch import Tensor, nn


def conv_relu(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2), nn.ReLU())


def halve() -> nn.Module:
    return nn.MaxPool2d(3, 2, ceil_mode=True)


class Lrn(torch.autograd.Function):
    """Exports as ONNX's LRN operator, which PyTorch would spell out in pieces."""

    @staticmethod
    def forward(_: object, x: Tensor) -> Tensor:
        return nn.functional.local_response_norm(x, 5, alpha=1e-4, beta=0.75, k=1.0)

    @staticmethod
    def symbolic(graph: torch.Graph, x: torch.Value) -> torch.Value:
        y = graph.op("LRN", x, size_i=5, alpha_f=1e-4, beta_f=0.75, bias_f=1.0)
        return y.setType(x.type())


class Inception(nn.Module):
    def __init__(self, inputs: int, *widths: int) -> None:
        super().__init__()
        one, before_three, three, before_five, five, pooled = widths
        self.one = conv_relu(inputs, one, 1)
        self.three = nn.Sequential(
            conv_relu(inputs, before_three, 1), conv_relu(before_three, three, 3)
        )
        self.five = nn.Sequential(
            conv_relu(inputs, before_five, 1), conv_relu(before_five, five, 5)
        )
        self.pooled = nn.Sequential(nn.MaxPool2d(3, 1, 1), conv_relu(inputs, pooled, 1))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.one(x), self.three(x), self.five(x), self.pooled(x)], 1)


def auxiliary_head(inputs: int) -> nn.Module:
    return nn.Sequential(
        *(nn.AvgPool2d(5, 3), conv_relu(inputs, 128, 1), nn.Flatten()),
        *(nn.Linear(2048, 1024), nn.ReLU(), nn.Dropout(0.7), nn.Linear(1024, 1000)),
    )


class GoogLeNet(nn.Module):
    """With local response normalisation, 5x5 branches and both auxiliary heads."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv_relu(3, 64, 7, 2), halve())
        self.second = nn.Sequential(conv_relu(64, 64, 1), conv_relu(64, 192, 3))
        self.lower = nn.Sequential(
            halve(),
            Inception(192, 64, 96, 128, 16, 32, 32),
            Inception(256, 128, 128, 192, 32, 96, 64),
            halve(),
            Inception(480, 192, 96, 208, 16, 48, 64),
        )
        self.middle = nn.Sequential(
            Inception(512, 160, 112, 224, 24, 64, 64),
            Inception(512, 128, 128, 256, 24, 64, 64),
            Inception(512, 112, 144, 288, 32, 64, 64),
        )
        self.upper = nn.Sequential(
            Inception(528, 256, 160, 320, 32, 128, 128),
            halve(),
            Inception(832, 256, 160, 320, 32, 128, 128),
            Inception(832, 384, 192, 384, 48, 128, 128),
            *(nn.AvgPool2d(7), nn.Flatten(), nn.Dropout(0.4), nn.Linear(1024, 1000)),
        )
        self.aux1 = auxiliary_head(512)
        self.aux2 = auxiliary_head(528)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        lower = self.lower(Lrn.apply(self.second(Lrn.apply(self.stem(x)))))
        middle = self.middle(lower)
        return self.upper(middle), self.aux1(lower), self.aux2(middle)


def conv_leaky(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.body = nn.Sequential(conv_leaky(width, half, 1), conv_leaky(half, width, 3))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


def darknet_stage(width: int, blocks: int) -> nn.Module:
    down = conv_leaky(width // 2, width, 3, 2)
    return nn.Sequential(down, *(Residual(width) for _ in range(blocks)))


class Scale(nn.Module):
    """One of YOLOv3's three scales: gives the features for the next, and the raw head."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.neck = nn.Sequential(conv_leaky(inputs, width, 1))
        for _ in range(2):
            self.neck.extend([conv_leaky(width, 2 * width, 3), conv_leaky(2 * width, width, 1)])
        self.head = nn.Sequential(conv_leaky(width, 2 * width, 3), nn.Conv2d(2 * width, 255, 1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.neck(x)
        return x, self.head(x)


class YoloV3(nn.Module):
    """DarkNet-53 and the heads at strides 32, 16 and 8, without box decoding."""

    def __init__(self) -> None:
        super().__init__()
        self.to8 = nn.Sequential(
            conv_leaky(3, 32, 3), darknet_stage(64, 1), darknet_stage(128, 2), darknet_stage(256, 8)
        )
        self.to16 = darknet_stage(512, 8)
        self.to32 = darknet_stage(1024, 4)
        self.scale32 = Scale(1024, 512)
        self.up16 = nn.Sequential(conv_leaky(512, 256, 1), nn.Upsample(scale_factor=2))
        self.scale16 = Scale(768, 256)
        self.up8 = nn.Sequential(conv_leaky(256, 128, 1), nn.Upsample(scale_factor=2))
        self.scale8 = Scale(384, 128)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at8 = self.to8(x)
        at16 = self.to16(at8)
        x, head32 = self.scale32(self.to32(at16))
        x, head16 = self.scale16(torch.cat([self.up16(x), at16], 1))
        _, head8 = self.scale8(torch.cat([self.up8(x), at8], 1))
        return head32, head16, head8
