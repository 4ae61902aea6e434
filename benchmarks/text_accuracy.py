"""How well the text comes out, in reading order, beside a peer's.

    python benchmarks/text_accuracy.py scans DATA/newspapers/dev --ocr frk     beside Tesseract on the whole page
    python benchmarks/text_accuracy.py digital DATA/digital/dev               beside PyMuPDF4LLM

The set is a folder of one-page files with a COCO `labels.json` whose regions have `order`, and `text` or `lines`. The
measure is the character error rate: the edit distance between a page's labelled and found text, each in its own order,
summed over pages and divided by the labelled length. Both sides pass through the same `plain`.
"""

import argparse
import hashlib
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from rapidfuzz.distance import Levenshtein

import pagemill
from pagemill.operators import tesseract
from pagemill.operators.models import load_model

UNLABELLED = ("table", "picture")  # the labels hold no text for these, so neither side's is counted


def plain(text: str) -> str:
    """One spelling of long s, ligatures and hyphens at line ends, and one space between words."""
    text = re.sub(r"[-¬⸗=\xad]\s*\n\s*", "", unicodedata.normalize("NFKC", text))
    return " ".join(text.split())


def labelled_pages(folder: Path) -> Iterator[tuple[Path, str]]:
    coco = json.loads((folder / "labels.json").read_text(encoding="utf-8"))
    names = {category["id"]: category["name"] for category in coco["categories"]}
    regions = defaultdict(list)
    for region in coco["annotations"]:
        if region.get("order") is not None and names[region["category_id"]] not in UNLABELLED:
            regions[region["image_id"]].append(region)
    for image in coco["images"]:
        lines = defaultdict(list)
        for line in image.get("lines", ()):
            lines[line.get("region_id")].append(line.get("text") or "")
        in_order = sorted(regions[image["id"]], key=lambda region: region["order"])
        if text := plain("\n".join("\n".join(lines[region["id"]]) or region.get("text") or "" for region in in_order)):
            yield folder / image["file_name"], text


def tesseract_alone(path: Path, languages: str) -> str:
    return tesseract.call(str(path), "-", "-l", languages)


def pymupdf4llm_text(path: Path) -> str:
    import pymupdf4llm

    boxes = json.loads(pymupdf4llm.to_json(str(path), use_ocr=False))["pages"][0]["boxes"]
    lines = [line for box in boxes if box["boxclass"] not in UNLABELLED for line in box["textlines"] or ()]
    return "\n".join(map(joined_spans, lines))


def joined_spans(line: dict) -> str:
    text, reached = "", None
    for span in line["spans"]:
        apart = reached is not None and span["bbox"][0] - reached > 0.1 * span["size"]
        text, reached = text + " " * apart + span["text"], span["bbox"][2]
    return text


def remembered(peer: Callable[[Path], str], path: Path, settings: str, cache: Path | None) -> str:
    if cache is None:
        return peer(path)
    kept = cache / f"{hashlib.sha256(settings.encode() + path.read_bytes()).hexdigest()[:24]}.txt"
    if not kept.exists():
        cache.mkdir(parents=True, exist_ok=True)
        kept.write_text(peer(path), encoding="utf-8")
    return kept.read_text(encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["scans", "digital"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ocr", default="frk", help="languages, for scans")
    parser.add_argument("--model")
    parser.add_argument("--every", type=int, default=1, help="take only every so many pages")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peer's text between runs")
    arguments = parser.parse_args()

    scans = arguments.kind == "scans"
    model = load_model(arguments.model, arguments.ocr if scans else None)
    peer_name = f"tesseract -l {arguments.ocr}" if scans else "pymupdf4llm"
    peer = partial(tesseract_alone, languages=arguments.ocr) if scans else pymupdf4llm_text
    pages = list(labelled_pages(arguments.folder))[:: arguments.every]
    errors = {"pagemill": 0, peer_name: 0}
    for path, truth in pages:
        (page,) = pagemill.analyse(path, model)
        ours = "\n".join(page.text_of(region) for region in page.regions if scans or region.label not in UNLABELLED)
        found = {"pagemill": ours, peer_name: remembered(peer, path, peer_name, arguments.cache)}
        distances = {name: Levenshtein.distance(truth, plain(text)) for name, text in found.items()}
        errors = {name: errors[name] + distances[name] for name in errors}
        print(
            path.name, *(f"{name} {count / len(truth):.3f}" for name, count in distances.items()), sep="\t", flush=True
        )
    length = sum(len(truth) for _, truth in pages)
    rates = {name: round(count / length, 4) for name, count in errors.items()}
    print(json.dumps({"model": model.name, "pages": len(pages), "characters": length, "error_rate": rates}))


if __name__ == "__main__":
    main()
