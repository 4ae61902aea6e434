"""How well geometry orders regions when their boxes and labels are right.

    python benchmarks/reading_order.py DATA/digital/dev DATA/newspapers/dev

For each set, of the regions that follow each other in its COCO `labels.json`, the share that do so in our order.
Running heads and feet are ordered but not scored.
"""

import json
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

from pagemill.operators.reading_order import reading_order


def our_label(name: str, top: float) -> str:
    return {"heading": "section_header", "furniture": "page_header" if top < 0.5 else "page_footer"}.get(name, name)


def measure(folder: Path) -> dict[str, object]:
    coco = json.loads((folder / "labels.json").read_text(encoding="utf-8"))
    names = {category["id"]: category["name"] for category in coco["categories"]}
    right = pairs = 0
    for image in coco["images"]:
        regions = [found for found in coco["annotations"] if found["image_id"] == image["id"] and not found["iscrowd"]]
        boxes = np.array([region["bbox"] for region in regions], np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        boxes /= np.array([image["width"], image["height"]] * 2)
        labels = [our_label(names[region["category_id"]], box[1]) for region, box in zip(regions, boxes, strict=True)]
        scored = [i for i in reading_order(boxes, labels) if regions[i].get("order") is not None]
        scored = [i for i in scored if labels[i] not in ("page_header", "page_footer")]
        wanted = set(pairwise(sorted(scored, key=lambda i: regions[i]["order"])))
        right, pairs = right + len(wanted & set(pairwise(scored))), pairs + len(wanted)
    return {"set": str(folder), "pairs": pairs, "order": round(right / pairs, 3) if pairs else None}


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for argument in sys.argv[1:]:
        print(json.dumps(measure(Path(argument))))
