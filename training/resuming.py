"""A training run works in a folder within its model's, so that the same call goes on where it was stopped."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from safetensors.torch import load_file
from torch import nn

from pagemill.operators.errors import BadInput
from pagemill.training.export import save_weights

WORK = ".training"


def claim(folder: Path, call: Iterable[object], files: Iterable[Path]) -> Path:
    """The folder to work in. What an earlier call left there is kept only if it was the same, on unchanged files."""
    if folder.exists() and not (folder / WORK).exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty. Give a new folder, so that nothing is overwritten.")
    digest = hashlib.sha256(repr([(file, file.stat().st_mtime_ns) for file in files]).encode())
    for part in call:
        digest.update(repr(part).encode())
    work = folder / WORK / digest.hexdigest()[:16]
    if not work.exists():
        shutil.rmtree(folder / WORK, ignore_errors=True)
        work.mkdir(parents=True)
    return work


def train_once(network: nn.Module, path: Path, training: Callable[[], Iterable[object]]) -> None:
    """Run the training through and keep its weights at `path`, or take those that a stopped run kept there."""
    if path.exists():
        network.load_state_dict(load_file(path))
        return
    for _ in training():
        pass
    path.parent.mkdir(exist_ok=True)
    save_weights(network, path.with_suffix(".partial"))
    path.with_suffix(".partial").replace(path)


def deliver(made: Path, folder: Path, description: str) -> None:
    """Copy a finished model's files into the claimed folder. Its description makes it a model, so that goes last."""
    for file in sorted(filter(Path.is_file, made.iterdir()), key=lambda file: file.name == description):
        shutil.copyfile(file, folder / file.name)
    shutil.rmtree(folder / WORK)
