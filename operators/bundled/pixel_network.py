"""The pixel network: a small U-Net with row and column attention at its coarsest level.

- Space-to-depth replaces a stem, so every convolution has enough channels to fill int8 and bf16 vector units.
- Twin attention (DocSegTr) lets a cell see its whole row and column, which tells a table from columns of text.
- Its fine levels are narrow, since they cost most of the time, while the coarsest holds most of the weights.
- It is dense, so a page may have any number of regions.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from pagemill.operators.bundled.maps import CORES, LOG_HEIGHT_RANGE, TURNS

ATTENTION_HEADS = 4


def convolution(inputs: int, outputs: int, across: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation, dilation * (across // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (3, across), stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs, momentum=0.03),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.branch = convolution(width, width, dilation=dilation)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class AxisAttention(nn.Module):
    """Self-attention within each row of a (batch, rows, columns, width) map."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        nn.init.zeros_(self.merge.weight)

    def forward(self, cells: Tensor) -> Tensor:
        batch, rows, columns, width = cells.shape
        projected = self.project(self.norm(cells).reshape(-1, width)).reshape(
            batch * rows, columns, 3, ATTENTION_HEADS, -1
        )
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind(0)  # (batch * rows, heads, columns, depth)
        weights = (query @ key.transpose(-1, -2) * (width // ATTENTION_HEADS) ** -0.5).softmax(-1)
        return cells + self.merge((weights @ value).transpose(1, 2).reshape(-1, width)).reshape(cells.shape)


class TwinAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.rows = AxisAttention(width)
        self.columns = AxisAttention(width)

    def forward(self, features: Tensor) -> Tensor:
        cells = self.rows(features.permute(0, 2, 3, 1))
        cells = self.columns(cells.transpose(1, 2)).transpose(1, 2)
        return cells.permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)


class Rise(nn.Module):
    """One step up the decoder."""

    def __init__(self, coarse: int, fine: int, outputs: int, across: int = 3) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, fine, 1, bias=False)
        self.blend = convolution(fine, outputs, across)

    def forward(self, coarse: Tensor, fine: Tensor, rows: int, columns: int) -> Tensor:
        """The size of `fine` is given, since asking an int8 tensor for it makes ONNX Runtime unpack it."""
        # Nearest-neighbour doubling, as a repeat of channels and a broadcast over rows: int8 runtimes resize slowly.
        width = self.narrow.out_channels
        across = functional.conv2d(coarse, torch.cat([self.narrow.weight] * 2)).permute(0, 2, 3, 1)
        pairs = fine.permute(0, 2, 3, 1).reshape(-1, 2, columns * width)
        summed = pairs + across.reshape(-1, 1, columns * width)
        blended: Tensor = self.blend(summed.reshape(-1, rows, columns, width).permute(0, 3, 1, 2))
        return blended


def by_cell(head: nn.Conv2d, features: Tensor, rows: int, columns: int) -> Tensor:
    """A 1 x 1 convolution as a matrix product, which int8 runtimes can end in floats."""
    cells = features.permute(0, 2, 3, 1).reshape(-1, head.in_channels)
    logits = functional.linear(cells, head.weight.flatten(1), head.bias)
    return logits.reshape(-1, rows, columns, head.out_channels).permute(0, 3, 1, 2)


class PixelNetwork(nn.Module):
    def __init__(self, label_count: int) -> None:
        super().__init__()
        self.label_count = label_count
        self.down4 = convolution(16, 32)
        self.down8 = nn.Sequential(convolution(32, 48, stride=2), Residual(48))
        self.down16 = nn.Sequential(convolution(48, 64, stride=2), Residual(64), Residual(64, 2))
        self.down32 = nn.Sequential(
            convolution(64, 128, stride=2), Residual(128), Residual(128, 2), TwinAttention(128), Residual(128, 4)
        )
        self.up16 = Rise(128, 64, 64)
        self.up8 = Rise(64, 48, 48)
        self.up4 = Rise(48, 32, 16, across=1)
        self.cores = nn.Conv2d(16, 2 * len(CORES), 1)
        self.cells = nn.Conv2d(48, 1 + label_count + TURNS + 2, 1)

    def forward(self, blocks: Tensor) -> tuple[Tensor, Tensor]:
        """From (batch, 16, height / 4, width / 4) blocks of grey levels to logits.

        Cores are (batch, 2 * cores, height / 4, width / 4), each as its upper and lower half cell. Cells are
        (batch, channels, height / 8, width / 8): background, the labels, the quarter turns, whether the
        writing is vertical, and the log of line height.
        """
        at4, at8 = self.encode(blocks)
        rows, columns = blocks.shape[2:]
        cores = by_cell(self.cores, self.up4(at8, at4, rows, columns), rows, columns)
        return cores, by_cell(self.cells, at8, rows // 2, columns // 2)

    def encode(self, blocks: Tensor) -> tuple[Tensor, Tensor]:
        """Features at strides 4 and 8. Only the second have seen the whole page."""
        at4 = self.down4(1 - blocks.to(self.cores.weight.dtype) / 255)
        at8 = self.down8(at4)
        at16 = self.down16(at8)
        rows, columns = blocks.shape[2:]
        at16 = self.up16(self.down32(at16), at16, rows // 4, columns // 4)
        return at4, self.up8(at16, at8, rows // 2, columns // 2)


def load_pixel_network(folder: Path, label_count: int) -> PixelNetwork:
    from safetensors.torch import load_file

    network = PixelNetwork(label_count)
    network.load_state_dict(load_file(folder / "pixels.safetensors"))
    return network.eval()


def chances(logits: Tensor) -> Tensor:
    """Softmax over whole planes. ONNX Runtime's own goes cell by cell, which is slower."""
    odds = (logits - logits.amax(1, keepdim=True)).exp()
    return odds / odds.sum(1, keepdim=True)


class PixelMaps(nn.Module):
    """The network as it is run: bytes in, and maps of bytes out, channels last."""

    def __init__(self, network: PixelNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, blocks: Tensor) -> dict[str, Tensor]:
        cores, cells = self.network(blocks)
        labels, turns, vertical, height = cells.flatten(2).split([1 + self.network.label_count, TURNS, 1, 1], 1)
        height = (height / (2 * LOG_HEIGHT_RANGE) + 0.5).clamp(0, 1)
        maps = {
            "cores": cores.sigmoid(),
            "cells": torch.cat([chances(labels), chances(turns), vertical.sigmoid(), height], 1).reshape(cells.shape),
        }
        outputs = {name: (shares * 255 + 0.5).to(torch.uint8).permute(0, 2, 3, 1) for name, shares in maps.items()}
        if cores.dtype == torch.float16:  # overflow would not show in bytes
            outputs["finite"] = cores.isfinite().flatten(1).all(1) & cells.isfinite().flatten(1).all(1)
        return outputs
