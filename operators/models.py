"""Choose a model by what the user typed. Nothing heavy is imported until that model is chosen."""

from importlib.util import find_spec
from pathlib import Path

from pagemill.operators.errors import BadInput
from pagemill.operators.interface import Model


def load_model(spec: str | None, ocr: str | None = None) -> Model:
    """The model that `--model` names, with Tesseract after it if `ocr` names languages. Raises `BadInput`."""
    model = layout_model(spec)
    if not ocr:
        return model
    from pagemill.operators.ocr import WithOcr

    return WithOcr(model, ocr)


def layout_model(spec: str | None) -> Model:
    if spec == "pymupdf":
        require("pymupdf4llm", extra="pymupdf", purpose="--model pymupdf")
        from pagemill.operators.pymupdf_model import PyMuPdfModel

        return PyMuPdfModel()

    folder = Path(spec or "").expanduser()
    if not spec or (folder / "pagemill.json").is_file():
        from pagemill.operators.bundled.model import BundledModel

        return BundledModel(folder) if spec else BundledModel()

    if spec.startswith("hf:") or (folder / "config.json").is_file():
        require("transformers", extra="hf", purpose=f"--model {spec}")
        from pagemill.operators.hf_model import HfModel, fetch

        return HfModel(fetch(spec[3:]), spec) if spec.startswith("hf:") else HfModel(folder, folder.resolve().name)

    raise BadInput(
        f"{spec} is not a model. Give a Pagemill model folder, the folder of a transformers detector, "
        "hf:NAME or pymupdf."
    )


def require(module: str, *, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise BadInput(f"{purpose} needs {module}, which is not installed: pip install 'pagemill[{extra}]'")
