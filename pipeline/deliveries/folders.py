"""A folder of page images as one document."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from pagemill.operators.document import IMAGE_SUFFIXES
from pagemill.sources import Member, Source


def group_folders(files: Iterable[Source], apart: Container[str] = ()) -> Iterator[Source]:
    """Images become pages of their folder, but for those in `apart`. A folder is held until the listing leaves it."""
    folders: dict[str, list[Source]] = {}
    for file in files:
        for left in [folder for folder in folders if not file.uri.startswith(f"{folder}/")]:
            yield as_document(left, folders.pop(left))
        is_image = PurePosixPath(file.name).suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("._")
        if is_image and file.uri not in apart:
            folders.setdefault(file.uri.rpartition("/")[0], []).append(file)
        else:
            yield file
    yield from (as_document(folder, images) for folder, images in folders.items())


def natural_order(name: str) -> tuple[list[str | int], str]:
    """`page2` before `page10`, and `12` before `12a`, whatever the letter case."""
    parts = re.split(r"(\d+)", PurePosixPath(name).stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def as_document(folder: str, images: list[Source]) -> Source:
    """Its metadata is what all its described pages agree on."""
    images.sort(key=lambda image: natural_order(image.name))
    described = [image.metadata for image in images if image.metadata is not None]
    agreed = None
    if described:
        agreed = {key: value for key, value in described[0].items() if all(one.get(key) == value for one in described)}
    members = (
        replace(image.members[0] if image.members else Member(image.uri, image.size), checksum=image.checksum)
        for image in images
    )
    version = hashlib.sha256("\n".join(f"{image.name} {image.tag}" for image in images).encode()).hexdigest()[:32]
    error = next((image.error for image in images if image.error), None)
    return Source(folder, sum(image.size for image in images), version, tuple(members), True, None, agreed, error)
