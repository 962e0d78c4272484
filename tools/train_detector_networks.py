"""The detector's networks in PyTorch, layer for layer as core/detection/network.py runs them."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from headfit.core.arrays import Floats
from headfit.core.detection.network import DEPTH_UNIT, HEAT_STRIDE, Network, cell_centres
from headfit.core.detection.pictures import CHANNELS

Levels = tuple[tuple[int, int], ...]  # the width, and the residual blocks, after each halving


class Encoder(nn.Module):
    """Alone, with `outputs` for each cell of its last level, this is the finder."""

    def __init__(self, levels: Levels, outputs: int) -> None:
        super().__init__()
        self.levels = levels
        self.layers = nn.ModuleDict({"out": nn.Linear(levels[-1][0], outputs)})
        before = CHANNELS
        for level, (width, blocks) in enumerate(levels):
            self.layers[f"down{level}"] = _convolution(before, width, 2)
            for block in range(blocks):
                self.layers[f"same{level}_{block}"] = _convolution(width, width, gain=0.4)
            before = width

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return (self.precisely("out", self.encode(images)[-1].permute(0, 2, 3, 1)),)

    def encode(self, images: Tensor) -> list[Tensor]:
        """From images (n, rows, columns, channels)."""
        image, levels = images.permute(0, 3, 1, 2), []
        for level, (_, blocks) in enumerate(self.levels):
            image = self.layers[f"down{level}"](image)
            for block in range(blocks):
                image = image + self.layers[f"same{level}_{block}"](image)
            levels.append(image)
        return levels

    def precisely(self, layer: str, inputs: Tensor) -> Tensor:
        """Outputs need more digits than bfloat16 has."""
        with torch.autocast("cpu", enabled=False):
            outputs: Tensor = self.layers[layer](inputs.float())
        return outputs

    def exported(self) -> Network:
        arrays: dict[str, Tensor] = {}
        for name, layer in self.layers.items():
            state = layer.state_dict()
            if isinstance(layer, nn.Sequential):
                gain = state["1.weight"] / torch.sqrt(state["1.running_var"] + 1e-5)
                weight = state["0.weight"].permute(2, 3, 1, 0) * gain
                bias = state["1.bias"] - gain * state["1.running_mean"]
            else:
                weight, bias = state["weight"], state["bias"]
                weight = weight.T if isinstance(layer, nn.Linear) else weight
            arrays |= {f"{name}.weight": weight, f"{name}.bias": bias}
        plain: dict[str, Floats] = {
            name: np.array(x.numpy(), order="C") for name, x in arrays.items()
        }
        return Network(plain)


class Segmenter(Encoder):
    """A U-Net that comes back up to HEAT_STRIDE, where each cell speaks for its own pixels."""

    def __init__(self, levels: Levels, outputs: int = HEAT_STRIDE**2) -> None:
        super().__init__(levels, outputs)
        widths = [width for width, _ in levels]
        self.layers["out"] = nn.Linear(widths[1], outputs)
        self.layers["context"] = nn.Linear(widths[-1], widths[-1])
        self.layers["spread"] = nn.Linear(widths[-1], widths[-1])
        for level in range(1, len(levels) - 1):
            self.layers[f"narrow{level}"] = nn.Linear(widths[level + 1], widths[level])
            self.layers[f"up{level}"] = _convolution(widths[level], widths[level])

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        blocks = self.precisely("out", self.decode(images)[0]).permute(0, 3, 1, 2)
        return (functional.pixel_shuffle(blocks, HEAT_STRIDE)[:, 0],)

    def decode(self, images: Tensor) -> tuple[Tensor, Tensor]:
        levels = self.encode(images)
        context = torch.relu(self.layers["context"](levels[-1].mean(dim=(2, 3))))
        image = levels[-1] + self.layers["spread"](context)[:, :, None, None]
        for level in range(len(levels) - 2, 0, -1):
            coarse = self.layers[f"narrow{level}"](image.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
            coarse = functional.interpolate(coarse, scale_factor=2.0)
            image = self.layers[f"up{level}"](coarse + levels[level])
        return image.permute(0, 2, 3, 1), context


class _EachPoint(nn.Module):
    """A linear map of its own for each point: to two offsets, depth, log sigma and visibility."""

    def __init__(self, points: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(points, width, 5))
        self.bias = nn.Parameter(torch.zeros(points, 5))

    def forward(self, pooled: Tensor) -> Tensor:
        return torch.einsum("npc,pco->npo", pooled, self.weight) + self.bias


class Reader(Segmenter):
    """A U-Net of heat maps."""

    def __init__(self, levels: Levels, points: int, whole: int) -> None:
        super().__init__(levels, points)
        self.layers["each"] = _EachPoint(points, levels[1][0])
        self.layers["whole"] = nn.Linear(levels[-1][0], whole)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """Log heat (n, p, cells), points (n, p, 3), log sigma, visibility, and the whole's."""
        top, context = self.decode(images)
        size = images.shape[1]
        with torch.autocast("cpu", enabled=False):
            flat = top.flatten(1, 2).float()
            logits = self.layers["out"](flat).transpose(1, 2)
            log_heat = torch.log_softmax(logits.contiguous(), dim=2)
            heat = log_heat.clamp(min=-30).exp()
            each = self.layers["each"](heat @ flat)
            centres = torch.from_numpy(cell_centres(size, size, HEAT_STRIDE).reshape(-1, 2))
            points = torch.cat([heat @ centres + each[..., :2], DEPTH_UNIT * each[..., 2:3]], dim=2)
        return log_heat, points, each[..., 3], each[..., 4], self.precisely("whole", context)


def _convolution(before: int, after: int, stride: int = 1, gain: float = 1.0) -> nn.Sequential:
    normalisation = nn.BatchNorm2d(after, momentum=0.02)
    nn.init.constant_(normalisation.weight, gain)
    convolution = nn.Conv2d(before, after, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, normalisation, nn.ReLU(inplace=True))
