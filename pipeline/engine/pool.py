"""A run's actors, and their calls in flight. The pool follows the cluster's CPUs and GPUs as they come and go."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import ray
from ray.exceptions import RayError, RayTaskError

from pagemill.engine.backlog import Hand
from pagemill.engine.gpu import Gpu
from pagemill.engine.messages import Job
from pagemill.engine.worker import Worker
from pagemill.errors import PagemillError
from pagemill.patience import cause

SURVEY_EVERY_S = 1.0
START_S = 180.0  # for imports and the model, on a busy machine
FAILED_STARTS = 3  # for each actor, with none starting in between
GPU_DEATHS = 6  # with no page done in between
SPARE_SHARE = 0.25  # workers asked for beyond the cluster's CPUs: they wait, which tells an autoscaler to add nodes
PAGES_WORTH_A_NODE = 2000  # left for each worker


@dataclass(eq=False)
class Slot:
    """One actor."""

    actor: Any
    is_gpu: bool = False
    node: str | None = None
    state: Literal["placing", "placed", "preparing", "ready", "gone"] = "placing"
    calls: dict[str, "Call"] = field(default_factory=dict)  # by method: at most one of each
    hand: Hand = field(default_factory=Hand)
    attend_at: float = 0.0  # when to look for work for it again


@dataclass(eq=False)
class Call:
    slot: Slot
    method: str
    ref: ray.ObjectRef
    deadline: float
    context: Any = None


@dataclass(frozen=True)
class Death:
    """An actor that died, or was killed for missing a deadline, with the calls that it had."""

    slot: Slot
    calls: dict[str, Call]
    overdue: Call | None


class Pool:
    def __init__(self, job: Job, uses_gpu: bool, notify: Callable[[str], None]) -> None:
        self.job, self.settings, self.notify = job, job.settings, notify
        self.workers: list[Slot] = []
        self.gpus: list[Slot] = []
        self.uses_gpu = uses_gpu and self.settings.device != "cpu"
        self.most_workers = self.most_gpus = self.gpu_deaths = 0
        self._calls: dict[ray.ObjectRef, Call] = {}
        remote: Any = ray.remote  # its type hints lack the options of actors
        self._worker = remote(num_cpus=1, concurrency_groups={"fetch": 1})(Worker)
        self._gpu = remote(num_cpus=0, num_gpus=1, max_concurrency=10_000)(Gpu)
        self.last_death = ""
        self._failed_starts = 0
        self._surveyed, self._staffed = 0.0, time.monotonic()
        if (
            self.uses_gpu
            and self.settings.device == "cuda"
            and not self.settings.ray
            and not ray.cluster_resources().get("GPU")
        ):
            raise PagemillError("--device cuda, but this machine has no GPU that Ray can see")

    @property
    def ready_gpus(self) -> list[Slot] | None:
        """Empty if workers are to run the network themselves, and None if they are to wait for a GPU."""
        ready = [slot for slot in self.gpus if slot.state == "ready"]
        return ready if ready or not self.gpus else None

    def survey(self, pages_left: Callable[[], int]) -> None:
        """Start the actors that the cluster has room for and the work calls for."""
        now = time.monotonic()
        if now - self._surveyed >= SURVEY_EVERY_S:
            self._surveyed = now
            self._resize(ray.cluster_resources(), pages_left())
        gpus = self.ready_gpus
        for slot in self.workers if gpus is not None else ():
            if slot.state == "placed":
                slot.state = "preparing"
                limit_s = START_S + self.settings.page_limit_s + self.settings.patience_s
                self.call(slot, "prepare", [gpu.actor for gpu in gpus or ()], limit_s=limit_s)
        if gpus is not None and any(slot.state != "placing" for slot in self.workers):
            self._staffed = now
        elif gpus is None and self.settings.device == "auto" and now - self._staffed > START_S:
            self._do_without_gpus("none has been free")
        elif now - self._staffed > max(self.settings.patience_s, START_S):
            lacking, self._staffed = "GPU" if gpus is None else "CPU", now
            if not ray.cluster_resources().get(lacking):
                raise PagemillError(f"the Ray cluster has no {lacking}, and none has joined it")
            self.notify(f"Waiting: the {lacking}s of the Ray cluster are taken by other work.")

    def _resize(self, resources: dict[str, float], pages_left: int) -> None:
        room = int(resources.get("CPU", 0))
        if self.settings.ray and pages_left > PAGES_WORTH_A_NODE * room:
            room += max(1, int(room * SPARE_SHARE))
        wanted = min(self.settings.workers or max(room, 1), pages_left)
        while len(self.workers) < wanted:
            self.workers.append(slot := Slot(self._worker.remote(self.job)))
            self.call(slot, "locate")
        cards = max(int(resources.get("GPU", 0)), self.settings.device == "cuda") if self.uses_gpu else 0
        for slot in [slot for slot in self.gpus if slot.state != "ready"][: max(0, len(self.gpus) - cards)]:
            self.retire(slot)  # its card left before it had started
        while len(self.gpus) < cards:
            self.gpus.append(slot := Slot(self._gpu.remote(self.job), is_gpu=True))
            self.call(slot, "prepare")

    def call(
        self, slot: Slot, method: str, *arguments: object, limit_s: float = float("inf"), context: Any = None
    ) -> Any:
        """Returns the references of the call's results. The first is the one that `wait` delivers."""
        refs = getattr(slot.actor, method).remote(*arguments)
        ref = refs[0] if isinstance(refs, list) else refs
        self._calls[ref] = slot.calls[method] = Call(slot, method, ref, time.monotonic() + limit_s, context)
        return refs

    def wait(self, timeout_s: float) -> Iterator[tuple[Call, Any] | Death]:
        """The calls that have returned, with their results, and the workers that have died."""
        refs = list(self._calls)
        if not refs:
            time.sleep(timeout_s)
            return
        ray.wait(refs, timeout=timeout_s)
        now = time.monotonic()
        for ref in ray.wait(refs, num_returns=len(refs), timeout=0)[0]:
            if call := self._calls.get(ref):
                yield from self._collect(call)
        for call in [call for call in self._calls.values() if call.deadline < now]:
            if call.slot.state != "gone":
                yield from self._died(call.slot, "it did not answer in time", call)

    def _collect(self, call: Call) -> Iterator[tuple[Call, Any] | Death]:
        slot = call.slot
        try:
            result = ray.get(call.ref)
        except RayTaskError as error:
            if slot.is_gpu and call.method == "prepare":
                self._do_without_gpus(cause(error.cause))
            elif isinstance(error.cause, PagemillError):
                raise error.cause from None
            else:
                yield from self._died(slot, f"{type(error.cause).__name__}: {cause(error.cause)}")
            return
        except RayError as error:
            yield from self._died(slot, str(error).strip().splitlines()[-1])
            return
        del self._calls[call.ref], slot.calls[call.method]
        slot.attend_at = 0.0
        if call.method == "locate":
            slot.node, slot.state = result, "placed"
        elif call.method == "prepare":
            slot.state = "ready"
            if slot.is_gpu:
                self.call(slot, "live")
            else:
                self._failed_starts = 0
            self.most_workers = max(self.most_workers, sum(slot.state == "ready" for slot in self.workers))
            self.most_gpus = max(self.most_gpus, len(self.ready_gpus or ()))
        else:
            yield call, result

    def _do_without_gpus(self, why: str) -> None:
        if self.settings.device == "cuda":
            raise PagemillError(f"the model cannot run on the GPU: {why}")
        self.notify(f"Running on CPUs, since the model cannot run on the GPU: {why}")
        self.uses_gpu = False
        for slot in list(self.gpus):
            self.retire(slot)

    def _died(self, slot: Slot, why: str, overdue: Call | None = None) -> Iterator[Death]:
        self.last_death = why
        if slot.is_gpu:
            self.lose_gpu(slot, why)
            return
        self._failed_starts += slot.state != "ready"
        if self._failed_starts > FAILED_STARTS * len(self.workers):
            raise PagemillError(f"stopped, since workers die before they are given any document: {why}")
        yield Death(slot, self.retire(slot), overdue)

    def lose_gpu(self, slot: Slot, why: str) -> None:
        if slot.state != "gone":
            self.retire(slot)
            self.gpu_deaths += 1
            if self.gpu_deaths > GPU_DEATHS + len(self.gpus):
                raise PagemillError(f"stopped, since the GPU actors keep dying: {why}")
            self._resize(ray.cluster_resources(), 0)

    def retire(self, slot: Slot) -> dict[str, Call]:
        """End an actor, even one that is stuck in C. Returns the calls that it had."""
        ray.kill(slot.actor)
        (self.gpus if slot.is_gpu else self.workers).remove(slot)
        slot.state, self._surveyed = "gone", 0.0
        for call in slot.calls.values():
            del self._calls[call.ref]
        return slot.calls

    def close(self) -> None:
        for slot in (*self.workers, *self.gpus):
            ray.kill(slot.actor)
