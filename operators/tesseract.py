"""The Tesseract program: which languages it has, and its words for a list of pictures, from one process."""

import io
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from pagemill.operators.errors import BadInput
from pagemill.operators.records import Pixels

WORD_LEVEL = "5"  # of the rows of its TSV
ONE_BLOCK = "6"  # its page segmentation mode for a picture that is all one column of text


@dataclass(frozen=True)
class Word:
    text: str
    box_px: tuple[int, int, int, int]
    confidence: float


def call(*arguments: str, data: bytes = b"") -> str:
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(["tesseract", *arguments], input=data, capture_output=True, env=environment, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"Tesseract stopped with status {done.returncode}: {said}")
    return done.stdout.decode(errors="replace")


def check_languages(languages: str) -> None:
    if shutil.which("tesseract") is None:
        raise BadInput("--ocr needs Tesseract, which is not installed. On Debian: apt install tesseract-ocr")
    installed = set(call("--list-langs").splitlines()[1:]) - {"osd"}
    for language in languages.split("+"):
        if language not in installed:
            raise BadInput(
                f"Tesseract has no language '{language}'; it has {', '.join(sorted(installed)) or 'none'}. "
                "Join languages with +, and add more from Debian's packages tesseract-ocr-LANGUAGE."
            )


def version() -> str:
    return call("--version").split()[1]


def recognise(pictures: Sequence[Pixels], languages: str) -> list[list[list[Word]]]:
    """For each picture of a block of text, its lines of words. They travel as the pages of one TIFF."""
    first, *rest = (Image.fromarray(picture) for picture in pictures)
    tiff = io.BytesIO()
    first.save(tiff, "TIFF", save_all=True, append_images=rest, dpi=(300, 300))
    table = call("-", "-", "-l", languages, "--psm", ONE_BLOCK, "-c", "tessedit_create_tsv=1", data=tiff.getvalue())

    found: list[dict[tuple[str, ...], list[Word]]] = [{} for _ in pictures]
    for row in table.split("\n"):
        level, *fields = row.rstrip("\r").split("\t", 11)
        if level == WORD_LEVEL and fields[10].strip():
            x, y, width, height = map(int, fields[5:9])
            word = Word(fields[10].strip(), (x, y, x + width, y + height), max(float(fields[9]), 0) / 100)
            found[int(fields[0]) - 1].setdefault(tuple(fields[1:4]), []).append(word)
    return [list(lines.values()) for lines in found]
