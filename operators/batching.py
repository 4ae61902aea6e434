"""Run a torch module over images in batches. Needs only torch and numpy.

The module takes a uint8 batch, (batch, channels, height, width), and returns a dict of tensors whose first axis is the
batch. It turns the pixels into its own floating type, so that only 8 bits a sample cross to the card, and it should
reduce its results there. On CUDA it runs in fp16 and channels-last. Pixels go through pinned memory on a stream of
their own, and one batch is filled and copied while the one before is computed.
"""

import copy
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from pagemill.operators.interface import Device, Outputs
from pagemill.operators.records import Pixels

FINITE = "finite"  # a module that reduces its results to integers says under this key, per image, if they were finite
MAX_BATCH = {"cuda": 32, "cpu": 4}  # larger batches only crowd a CPU's cache

Tensors = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Flight:
    """A batch that has been started: the places of its images, and results that are ready once `done` is."""

    places: list[int]
    results: Tensors
    done: torch.cuda.Event | None


class TorchNetwork:
    """A `Network`. `half` is on for CUDA and off for CPUs unless it is given."""

    def __init__(
        self,
        module: torch.nn.Module,
        device: Device,
        threads: int = 1,
        *,
        max_batch: int | None = None,
        half: bool | None = None,
    ) -> None:
        self._device, self._cuda = torch.device(device), device == "cuda"
        self._half = self._cuda if half is None else half
        self._max_batch = max_batch or MAX_BATCH[device]
        self._fits: dict[tuple[int, ...], int] = {}  # by shape, the batch size since memory ran out
        self._original = module.eval()
        self._module = self._placed(torch.float16) if self._half else self._exact
        self.redone_in_fp32 = 0
        if self._cuda:
            self._uploads = torch.cuda.Stream()
        else:
            torch.set_num_threads(threads)

    def _placed(self, dtype: torch.dtype) -> torch.nn.Module:
        if not self._cuda and dtype == torch.float32:
            return self._original
        return copy.deepcopy(self._original).to(self._device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @cached_property
    def _exact(self) -> torch.nn.Module:
        return self._placed(torch.float32)

    def __call__(self, images: Sequence[Pixels]) -> list[Outputs]:
        outputs = self._run(self._module, images)
        spoilt = [place for place, output in enumerate(outputs) if not output.pop(FINITE)]
        if spoilt and self._half:
            self.redone_in_fp32 += len(spoilt)
            for place, output in zip(spoilt, self._run(self._exact, [images[i] for i in spoilt]), strict=True):
                del output[FINITE]
                outputs[place] = output
        return outputs

    def _run(self, module: torch.nn.Module, images: Sequence[Pixels]) -> list[Outputs]:
        by_shape = defaultdict(list)
        for place, image in enumerate(images):
            by_shape[image.shape].append(place)

        outputs: list[Outputs] = [{} for _ in images]
        flights: deque[Flight] = deque()
        for shape, waiting in by_shape.items():
            while waiting:
                places = waiting[: self._fits.get(shape, self._max_batch)]
                try:
                    flights.append(self._start(module, [images[place] for place in places], places))
                    del waiting[: len(places)]
                except torch.OutOfMemoryError:
                    if len(places) == 1:
                        raise
                    self._fits[shape] = len(places) // 2
                while len(flights) > 1:
                    land(flights.popleft(), outputs)
        for flight in flights:
            land(flight, outputs)
        return outputs

    @torch.inference_mode()
    def _start(self, module: torch.nn.Module, images: Sequence[Pixels], places: list[int]) -> Flight:
        height, width = images[0].shape[:2]
        batch = torch.empty((len(images), *images[0].shape), dtype=torch.uint8, pin_memory=self._cuda)
        np.stack(images, out=batch.numpy())
        if self._cuda:
            with torch.cuda.stream(self._uploads):
                batch = batch.to(self._device, non_blocking=True)
            torch.cuda.current_stream().wait_stream(self._uploads)
            batch.record_stream(torch.cuda.current_stream())

        results = dict(module(batch.view(len(images), height, width, -1).permute(0, 3, 1, 2)))  # channels-last as it is
        finite = results.get(FINITE, torch.ones(len(images), dtype=torch.bool, device=self._device))
        for tensor in results.values():
            if tensor.is_floating_point():
                finite = finite & tensor.isfinite().reshape(len(images), -1).all(dim=1)
        results[FINITE] = finite
        results = {key: tensor.to("cpu", non_blocking=True) for key, tensor in results.items()}
        return Flight(places, results, torch.cuda.current_stream().record_event() if self._cuda else None)


def land(flight: Flight, outputs: list[Outputs]) -> None:
    if flight.done is not None:
        flight.done.synchronize()
    arrays = {key: tensor.numpy() for key, tensor in flight.results.items()}
    for row, place in enumerate(flight.places):
        outputs[place] = {key: np.array(array[row]) for key, array in arrays.items()}  # copied, to free pinned memory
