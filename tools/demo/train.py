"""Trains the demo's network on drawn digits and writes digits.onnx. Needs PyTorch.

From tools/: python -m demo.train
"""

import torch
from torch import Tensor, nn

from bench.torch_models import save
from demo.draw import EVALUATION_SEED, FOLDER, TRAINING_SEED, draw_digits

STEPS = 1200
BATCH = 48


def conv_norm(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)]


class Digits(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            *conv_norm(1, 16), nn.ReLU(), *conv_norm(16, 32), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.block = nn.Sequential(*conv_norm(32, 32), nn.ReLU(), *conv_norm(32, 32))
        self.head = nn.Sequential(
            *conv_norm(32, 64, 2),
            *(nn.ReLU(), nn.AvgPool2d(4), nn.Flatten(), nn.Linear(256, 10)),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        return self.head(torch.relu(x + self.block(x)))


def train(model: nn.Module) -> None:
    images, labels = map(torch.from_numpy, draw_digits(STEPS * BATCH, TRAINING_SEED))
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=STEPS)
    for step, batch in enumerate(torch.randperm(len(labels)).split(BATCH), 1):
        loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step} of {STEPS}: loss {loss.item():.3f}", flush=True)


def main() -> None:
    torch.manual_seed(0)
    model = Digits().to(memory_format=torch.channels_last)
    train(model)
    images, labels = map(torch.from_numpy, draw_digits(1000, EVALUATION_SEED))
    with torch.no_grad():
        print(f"top-1: {(model.eval()(images).argmax(1) == labels).float().mean():.1%}")
    save(model, {"image": images[:1]}, ["logits"], FOLDER / "digits.onnx")


if __name__ == "__main__":
    main()
