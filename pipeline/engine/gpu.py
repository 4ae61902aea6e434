"""The actor that owns one GPU. It gathers the images of all workers into batches. MuPDF never runs here."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from pagemill.engine.messages import Job
from pagemill.engine.reading import replies
from pagemill.operators.interface import Outputs
from pagemill.operators.records import Pixels

BATCH_IMAGES = 64  # the network itself splits a batch that does not fit the card

Replies = list[Outputs | Exception]


class Gpu:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.card = ThreadPoolExecutor(1)
        self.requests: asyncio.Queue[tuple[list[Pixels], asyncio.Future[Replies]]] = asyncio.Queue()

    async def prepare(self) -> None:
        loop = asyncio.get_running_loop()
        self.network = await loop.run_in_executor(self.card, lambda: self.job.load_model().network("cuda"))
        self.serving = asyncio.create_task(self._serve())

    async def live(self) -> None:
        """Never returns, so the driver learns of this actor's death as the failure of this call."""
        await self.serving

    async def run(self, images: list[Pixels]) -> Replies:
        answer: asyncio.Future[Replies] = asyncio.get_running_loop().create_future()
        self.requests.put_nowait((images, answer))
        return await answer

    async def _serve(self) -> None:
        """A batch is whatever arrived while the card was busy: full under load, and never waited for."""
        while True:
            batch = [await self.requests.get()]
            while not self.requests.empty() and sum(len(images) for images, _ in batch) < BATCH_IMAGES:
                batch.append(self.requests.get_nowait())
            together = [image for images, _ in batch for image in images]
            outputs = iter(await asyncio.get_running_loop().run_in_executor(self.card, replies, self.network, together))
            for images, answer in batch:
                if not answer.cancelled():
                    answer.set_result(list(islice(outputs, len(images))))
