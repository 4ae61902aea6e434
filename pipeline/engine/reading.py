"""Taking a stream of pages through a model, whose network is in this process or on GPU actors."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, Generic, TypeVar

import ray
from ray.exceptions import RayError

from pagemill.operators.interface import Network, Outputs
from pagemill.operators.records import Pixels

T = TypeVar("T")
Steps = Generator[Pixels, Outputs, T]  # yields an image whenever it wants the network, and ends with its result

GROUP_PAGES = 6
GROUP_S = 0.1  # a page that is slower to rasterise ends its group, so that large ones are never held together
IMAGES_PER_CALL = 4  # spreads the cost of a call, which would otherwise cap a GPU at a thousand images a second
CALLS_PER_GPU = 2  # one that runs and one that waits
MOST_CALLS = 4  # so a worker has at most 16 pages in flight


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] += time.perf_counter() - start


class GpuLost(Exception):
    def __init__(self, position: int) -> None:
        self.position = position


class _InFlight(Generic[T]):
    """One page, between its images. Until the first it is being rasterised; after it, its graph is being built."""

    def __init__(self, steps: Steps[T], watch: Stopwatch) -> None:
        self.steps, self.watch = steps, watch
        self.image: Pixels | None = None
        self.result: T
        self.resume(None)

    def resume(self, reply: Outputs | Exception | None) -> None:
        with self.watch("rasterise" if reply is None else "graph"):
            try:
                if isinstance(reply, Exception):
                    self.image = self.steps.throw(reply)
                else:
                    self.image = next(self.steps) if reply is None else self.steps.send(reply)
            except StopIteration as finished:
                self.image, self.result = None, finished.value


def read_here(pages: Iterable[Steps[T]], network: Network, watch: Stopwatch) -> Iterator[T]:
    """A few pages go through each stage together, so that its code is still in the CPU's caches."""
    source = iter(pages)
    while group := list(_start_some(source, watch)):
        while waiting := [(page, page.image) for page in group if page.image is not None]:
            with watch("segment"):
                answers = [replies(network, [image])[0] for _, image in waiting]
            for (page, _), reply in zip(waiting, answers, strict=True):
                page.resume(reply)
        yield from (page.result for page in group)


def _start_some(source: Iterator[Steps[T]], watch: Stopwatch) -> Iterator[_InFlight[T]]:
    until = time.monotonic() + GROUP_S
    for steps in islice(source, GROUP_PAGES):
        yield _InFlight(steps, watch)
        if time.monotonic() > until:
            return


def replies(network: Network, images: Sequence[Pixels]) -> list[Outputs | Exception]:
    """The network's outputs. An image that makes it raise gets the exception, and spoils no other."""
    try:
        return list(network(images))
    except Exception as error:
        if len(images) == 1:
            return [
                MemoryError() if isinstance(error, MemoryError) else RuntimeError(f"{type(error).__name__}: {error}")
            ]
        return [reply for image in images for reply in replies(network, [image])]


def read_on_gpus(pages: Iterable[Steps[T]], gpus: Sequence[Any], timeout_s: float, watch: Stopwatch) -> Iterator[T]:
    """Rasterise further pages while earlier ones are on the GPUs. Results come in any order."""
    source, waiting = iter(pages), list[_InFlight[T]]()
    calls: dict[ray.ObjectRef, tuple[int, list[_InFlight[T]]]] = {}
    most_calls = min(MOST_CALLS, CALLS_PER_GPU * len(gpus))
    while True:
        while len(calls) < most_calls:
            while len(waiting) < IMAGES_PER_CALL and (steps := next(source, None)):
                page = _InFlight(steps, watch)
                if page.image is None:
                    yield page.result
                else:
                    waiting.append(page)
            if not waiting:
                break
            load = Counter(position for position, _ in calls.values())
            position = min(random.sample(range(len(gpus)), len(gpus)), key=load.__getitem__)
            calls[gpus[position].run.remote([page.image for page in waiting])] = (position, waiting)
            waiting = []
        if not calls:
            return
        with watch("gpu"):
            ready, _ = ray.wait(list(calls), timeout=timeout_s)
            position, sent = calls.pop(ready[0] if ready else next(iter(calls)))
            try:
                answers = ray.get(ready[0]) if ready else None
            except RayError:
                answers = None
        if answers is None:
            raise GpuLost(position)
        for page, reply in zip(sent, answers, strict=True):
            page.resume(reply)
            if page.image is None:
                yield page.result
            else:
                waiting.append(page)
