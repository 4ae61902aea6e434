"""Write networks into a model folder, in the forms that both fast paths run."""

import json
import logging
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static
from safetensors.torch import save
from torch import Tensor, nn

from pagemill.operators.bundled.folder import DESCRIPTION, FORMAT
from pagemill.operators.bundled.graph import Graph
from pagemill.operators.bundled.graph_network import GraphNetwork
from pagemill.operators.bundled.maps import to_blocks
from pagemill.operators.bundled.pixel_network import PixelMaps, PixelNetwork
from pagemill.operators.records import Box, Pixels
from pagemill.training.sample import Labels

INK = "/network/Sub_output_0"  # what the exporter calls the input of the first convolution


class Calibration(CalibrationDataReader):
    def __init__(self, images: Iterable[Pixels]) -> None:
        self.feeds = ({"blocks": to_blocks(image)[None]} for image in images)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self.feeds, None)


class ChannelsLast(PixelMaps):
    """ONNX has no strides, so the order in which the blocks lie in memory is spelt out."""

    def forward(self, blocks: Tensor) -> dict[str, Tensor]:
        return super().forward(blocks.permute(0, 3, 1, 2))


def _is_news(record: logging.LogRecord) -> bool:
    """The quantiser always advises a step that torch's exporter has done: folding constants and norms."""
    return "pre-processing" not in str(record.msg)


def save_weights(network: nn.Module, path: Path, *, half: bool = False) -> None:
    """Not by `save_file`, whose files only their owner may read."""
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    path.write_bytes(save({name: tensor.half() if half else tensor for name, tensor in weights.items()}))


def to_onnx(network: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free: list[int], path: Path) -> None:
    """`free` are the axes of the inputs whose sizes vary."""
    axes = {name: {axis: f"axis{axis}" for axis in free} for name in inputs}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            dynamo=False,
        )


def _is_integer(node: onnx.NodeProto) -> bool:
    """Attention and the heads lose most by rounding, so only their products with weights are made in int8."""
    in_attention = any(part in node.name for part in ("/rows/", "/columns/"))
    return node.op_type == "Gemm" or (node.name.startswith(("/network/down", "/network/up")) and not in_attention)


def _fed_bytes(model: onnx.ModelProto) -> onnx.ModelProto:
    """The network's input is 1 - bytes / 255, which in int8 is the bytes inverted. Spare it the way through floats."""
    graph = model.graph
    (rounding,) = (node for node in graph.node if node.op_type == "QuantizeLinear" and node.input[0] == INK)
    exact = dict(zip(rounding.input[1:], (np.float32(1 / 255), np.uint8(0)), strict=True))
    for tensor in graph.initializer:
        if tensor.name in exact:
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.asarray(exact[tensor.name]), tensor.name))
    rounding.CopyFrom(onnx.helper.make_node("Transpose", ["inverted"], rounding.output, perm=[0, 3, 1, 2]))
    graph.node.insert(0, onnx.helper.make_node("BitwiseNot", ["blocks"], ["inverted"]))
    return onnx.utils.Extractor(model).extract_model(["blocks"], ["cores", "cells"])  # without what is now unused


def export_pixels(network: PixelNetwork, pages: Sequence[Pixels], folder: Path) -> None:
    """`pages`, padded as the network needs, set the ranges of its int8 activations."""
    folder.mkdir(parents=True, exist_ok=True)
    save_weights(network, folder / "pixels.safetensors")
    with tempfile.TemporaryDirectory() as scratch:
        exact, rounded = Path(scratch) / "exact.onnx", Path(scratch) / "rounded.onnx"
        example = {"blocks": torch.from_numpy(to_blocks(pages[0]))[None]}
        to_onnx(ChannelsLast(network), example, ["cores", "cells"], [1, 2], exact)
        exempt = [node.name for node in onnx.load(exact).graph.node if not _is_integer(node)]
        logging.getLogger().addFilter(_is_news)
        quantize_static(
            exact,
            rounded,
            Calibration(pages),
            QuantFormat.QDQ,
            op_types_to_quantize=["Conv", "Add", "Relu", "Reshape", "Transpose", "Gemm"],
            nodes_to_exclude=exempt,
            per_channel=True,
            reduce_range=True,  # CPUs without VNNI would saturate on full-range weights
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm"]},
        )
        onnx.save(_fed_bytes(onnx.load(rounded)), folder / "pixels.onnx")


def export_graph(network: GraphNetwork, example: Graph, name: str, folder: Path) -> None:
    save_weights(network, folder / f"{name}.safetensors")
    inputs = {field: torch.from_numpy(array) for field, array in example._asdict().items()}
    to_onnx(network, inputs, ["node_logits", "edge_logits"], [0], folder / f"{name}.onnx")


def describe(
    folder: Path, name: str, labels: Labels, shapes: dict[str, dict[str, int]], margins: Mapping[str, Box] | None = None
) -> None:
    description = {"format": FORMAT, "name": name, "labels": list(labels), "shapes": shapes}
    description |= {"roles": {label: role for label, role in labels.items() if label != role}, "margins": margins or {}}
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")
