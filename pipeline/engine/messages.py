"""What the driver and its actors say to each other. None of it is page data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pagemill import storage
from pagemill.engine.settings import Settings
from pagemill.errors import PagemillError
from pagemill.lake.rows import Provenance
from pagemill.operators.interface import Model
from pagemill.patience import patiently

SMALL_DOCUMENT_PAGES = 64  # a worker that opens a longer one reports back early, so that others can help


@dataclass(frozen=True)
class Job:
    """What every actor of a run is told."""

    settings: Settings
    provenance: Provenance
    landmarks: tuple[str, ...]  # places that a machine must see, to be seeing the driver's lake and sources
    logins: dict[str, str] = field(repr=False)

    def arrive(self, node: str) -> None:
        """Take up the job on an actor's machine, or say why it cannot be done there."""
        storage.logins.update(self.logins)
        advice = "Every node needs the same paths mounted, and the same AWS_* settings."
        for place in self.landmarks:
            try:
                found = patiently(lambda: storage.exists(place), place, self.settings.patience_s)  # noqa: B023
            except PagemillError as error:
                raise PagemillError(f"the Ray node {node} cannot reach {error}. {advice}") from None
            if not found:
                raise PagemillError(f"the Ray node {node} cannot see {place}. {advice}")

    def load_model(self) -> Model:
        model = self.settings.load_model()
        if model.name != self.provenance.model:
            raise PagemillError(f"a Ray node has the model {model.name}, and the driver has {self.provenance.model}")
        return model


class Fetched(NamedTuple):
    """A document that a worker now holds, or why it does not."""

    sha256: str | None = None
    size: int = 0
    problem: Literal["bad", "changed", "gone", "denied"] | None = None
    error: str | None = None


class Piece(NamedTuple):
    """Pages of a document that the worker holds. With `pages` None, it starts from the first, leaving out `skip`."""

    uri: str
    pages: Sequence[int] | None
    skip: frozenset[int] = frozenset()


@dataclass(slots=True)
class PieceReport:
    page_count: int | None = None
    pages: list[int] = field(default_factory=list)  # that now have a row, done or failed
    error: str | None = None  # it cannot be opened
    changed: bool = False


@dataclass(frozen=True)
class Report:
    pieces: list[PieceReport]  # for the first pieces of the call; the worker did not get to the rest
    seconds: float
    stage_seconds: dict[str, float]
    row_bytes: int
    bloated: bool
    lost_gpu: int | None  # the position of a GPU actor that died or stalled, among those of the call
