"""The stages of adapting a model, over one folder of samples. A stage whose result is there already is passed over."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import torch

from pagemill.operators.bundled.folder import DESCRIPTION
from pagemill.operators.bundled.model import BundledModel
from pagemill.operators.bundled.pixel_network import PixelNetwork
from pagemill.operators.errors import BadInput
from pagemill.operators.interface import read_page
from pagemill.operators.records import Pixels
from pagemill.training import pixel_trainer
from pagemill.training.adapting.conventions import find_conventions, tightened
from pagemill.training.adapting.selfdocseg import pretrain
from pagemill.training.adapting.semidocseg import Prior
from pagemill.training.adapting.tracing import trace
from pagemill.training.adapting.unlabelled import draw_pages
from pagemill.training.compose import pack
from pagemill.training.export import describe, export_pixels
from pagemill.training.graph_trainer import Schedule, calibration_pages, look_at_pages, train_graphs
from pagemill.training.inheriting import inherit_pixels
from pagemill.training.labels import LabelledPage
from pagemill.training.pool import Pool
from pagemill.training.progress import Track
from pagemill.training.resuming import train_once
from pagemill.training.sample import IGNORE, Sample, load_sample, save_image, save_labels, save_sample

SHARES: dict[str, float] = {"labelled": 3, "packed": 1, "gpt": 1, "vae": 1, "pseudo": 3}
PIXEL_RATE, GRAPH_RATE = 8e-4, 1.5e-3
GRAPH_NODES = 400
COMMON_SHARE, MOST_REPEATS = 0.6, 5  # a page with a label on fewer of the pages is drawn more often
AGED_SCANS = 0.2  # so that a few books stand for many
CALIBRATION_PAGES = 8
MADE_PAGES = 100  # packed, or typeset in learned layouts
UNLABELLED_PAGES = 200
MOST_LAYOUT_PAGES = 400  # whose images are held in memory at once


class Workshop:
    def __init__(
        self, work: Path, start: BundledModel, pages: Sequence[LabelledPage], seed: int, track: Track, cores: int = 1
    ) -> None:
        self.work, self.start, self.seed, self.track = work, start.folder, seed, track
        self.finder, self.cores = start.network("cpu", cores), cores
        self.paths, traced = [self._path("labelled", at) for at in range(len(pages))], []
        for path, labelled in track(zip(self.paths, pages, strict=True), len(pages), "Finding lines"):
            with labelled.open() as page:
                image, found = trace(page, labelled.regions, self.start, self.finder)
            save_image(path, image)
            traced.append(found)
        self.conventions = find_conventions(traced, self.start)
        for path, found in zip(self.paths, traced, strict=True):
            save_labels(path, tightened(found, self.conventions.labels, self.conventions.partial))
        present = [{zone.label for zone in found.sample.zones} - {IGNORE} for found in traced]
        counts = Counter(label for labels in present for label in labels)
        rarest = [min((counts[label] for label in labels), default=len(pages)) / len(pages) for labels in present]
        extra = [min(round((COMMON_SHARE / share) ** 0.5), MOST_REPEATS) - 1 for share in rarest]
        self.repeats = [path for path, times in zip(self.paths, extra, strict=True) for _ in range(times)]

    def _path(self, source: str, number: int) -> Path:
        return self.work / "train" / source / f"{number:06}.json"

    def _store(self, source: str, made: Iterable[tuple[Pixels, Sample]], total: int, description: str) -> None:
        if not (done := self.work / f"{source}.done").exists():
            for number, page in enumerate(self.track(made, total, description)):
                save_sample(self._path(source, number), *page)
            done.touch()

    def draw_unlabelled(self, place: str) -> list[Path]:
        drawn = ((image, Sample()) for image in draw_pages(place, UNLABELLED_PAGES, self.seed))
        self._store("unlabelled", drawn, UNLABELLED_PAGES, "Drawing unlabelled pages")
        return sorted(self._path("unlabelled", 0).parent.glob("*.jpg"))

    def pack_pages(self) -> None:
        rng, labels = random.Random(self.seed), self.conventions.labels
        packed = (pack(rng, lambda: load_sample(rng.choice(self.paths)), 2, labels) for _ in range(MADE_PAGES))
        self._store("packed", packed, MADE_PAGES, "Packing pages")

    def typeset_pages(self, method: Literal["gpt", "vae"]) -> None:
        from pagemill.training.layouts.like import pages_like
        from pagemill.training.typeset.stock import Stock

        chosen = random.Random(self.seed).sample(self.paths, min(len(self.paths), MOST_LAYOUT_PAGES))
        made = pages_like(
            [*map(load_sample, chosen)], self.conventions.graphics, method, MADE_PAGES, self.seed, Stock()
        )
        self._store(method, made, MADE_PAGES, "Typesetting learned layouts")

    def inherited(self) -> PixelNetwork:
        return inherit_pixels(self.start, self.conventions.labels)

    def pretrained(self, unlabelled: Sequence[Path], steps: int) -> PixelNetwork:
        network, path = self.inherited(), self.work / "pretrained.safetensors"
        training = pretrain(network, unlabelled, steps, self.seed)
        train_once(network, path, lambda: self.track(training, steps, "Pre-training"))
        return network

    def pseudo_label(self, unlabelled: Sequence[Path], teacher: BundledModel) -> None:
        labels, rng = self.conventions.labels, random.Random(self.seed)
        prior, network = Prior(self.paths, list(labels)), teacher.network("cpu", self.cores)

        def label(path: Path) -> tuple[Pixels, Sample]:
            with LabelledPage(path, [], "").open() as page:
                regions = prior.pseudo_labels(read_page(teacher, network, page))
                image, found = trace(page, regions, self.start, self.finder)
            image, sample = image.copy(), tightened(found, labels)
            prior.support(rng, image, sample)
            return image, sample

        self._store("pseudo", map(label, unlabelled), len(unlabelled), "Labelling pages by the first model")

    def train(self, network: PixelNetwork, steps: int, stage: str, name: str) -> Path:
        """Train `network` in place, and the graph networks after it. Gives the model's folder."""
        labels, folder = self.conventions.labels, self.work / stage
        pool = Pool(self.work, SHARES, self.repeats, AGED_SCANS)
        settings = pixel_trainer.Settings(steps, PIXEL_RATE, crop_share=0, seed=self.seed, cores=self.cores)
        checkpoint = folder.with_suffix(".pt")
        left = steps - pixel_trainer.steps_done(checkpoint)
        for _ in self.track(
            pixel_trainer.train(network, pool, labels, settings, checkpoint), left, "Learning from pixels"
        ):
            pass
        if not (folder / DESCRIPTION).exists():
            torch.manual_seed(self.seed)
            export_pixels(network, calibration_pages(pool, CALIBRATION_PAGES), folder)
            views = look_at_pages(pool, folder, labels, steps, self.seed)
            pages = list(filter(None, self.track(views, steps, "Looking at pages")))
            if not pages:
                raise BadInput("No text or picture was found on the labelled pages, so there is nothing to learn from.")
            schedule = Schedule(steps, GRAPH_NODES, GRAPH_RATE, self.seed, self.start)
            describe(
                folder,
                name,
                labels,
                train_graphs(pages, folder, labels, schedule, self.track),
                self.conventions.margins,
            )
        return folder
