"""Tables: ruled, shaded and bare, of numbers or of words."""

from dataclasses import replace
from itertools import accumulate

from pagemill.training.images import fitted
from pagemill.training.typeset.flow import Flow
from pagemill.training.typeset.sheet import Word, natural_width, words_that_fit
from pagemill.training.typeset.style import Voice

NUMBER_FORMS = ("{:.0f}", "{:,.0f}", "{:.1f}", "{:.2f}", "{:.1f}%", "${:,.0f}", "{:.3f}", "({:.0f})")
RULINGS = {"grid": 5, "booktabs": 3, "rows": 2, "bare": 2, "header": 2, "zebra": 1.5, "columns": 1}


def _cell(flow: Flow, voice: Voice, kind: str, digits: int, width: float, most_lines: int) -> list[list[Word]]:
    rng = flow.rng
    if kind == "words":
        count = rng.randint(1, max(round(most_lines * width / (flow.em * voice.size * 3.3)), 1))
        words = flow.spell(voice, flow.prose.phrase(count))
    else:
        words = flow.spell(voice, [flow.prose.number(digits, kind) if rng.random() < 0.95 else "-"])
    lines: list[list[Word]] = []
    while words and len(lines) < most_lines:
        count = words_that_fit(words, width)
        lines.append([word._replace(ink=word.ink[:, : max(round(width), 4)]) for word in words[:count]])
        words = words[count:]
    return lines


def table(flow: Flow, most_height: float) -> int:
    """Set a table at the cursor, and give its region."""
    rng, sheet, frame = flow.rng, flow.sheet, flow.frame
    if rng.random() < 0.15 and (cutting := flow.stock.cutting(rng, "table")) is not None:
        cutting_width = cutting.shape[1]
        cutting = fitted(cutting, min(frame.width, cutting_width * 1.2), most_height)
        if cutting.shape[1] > cutting_width * 0.6:
            left = frame.left + (frame.width - cutting.shape[1]) / 2
            sheet.paste(cutting, left, frame.y)
            frame.y += cutting.shape[0]
            return sheet.zone("table", (left, frame.y - cutting.shape[0], left + cutting.shape[1], frame.y))

    voice = Voice(rng.choice([flow.style.body.family, flow.style.sans]), rng.uniform(0.72, 1.0))
    em = flow.em * voice.size
    width = frame.width * (1 if frame.width < em * 25 or rng.random() < 0.6 else rng.uniform(0.5, 0.95))
    left = frame.left + (frame.width - width) * rng.choice([0, 0.5, 0.5])
    wordy = rng.random() < 0.33
    count = rng.randint(2, max(min(int(width / em / (7 if wordy else 4.5)), 11), 2))
    shares = [rng.uniform(0.6, 2.5) if wordy else 1.0 for _ in range(count)]
    shares[0] = rng.uniform(0.7, 1.5) if wordy else rng.uniform(1, 3.5)
    edges = [left + width * share / sum(shares) for share in accumulate(shares, initial=0.0)]
    form = rng.choice(NUMBER_FORMS)
    kinds = ["words" if rng.random() < (0.85 if wordy or at == 0 else 0.08) else form for at in range(count)]
    ruling = rng.choices(list(RULINGS), list(RULINGS.values()))[0]
    ruling = "grid" if wordy and ruling in ("bare", "header") and rng.random() < 0.5 else ruling
    pad = em * (
        rng.uniform(0.05, 0.4) if ruling in ("bare", "header", "booktabs", "columns") else rng.uniform(0.2, 0.8)
    )
    grey, anchor = rng.choice([None, None, 120, 190]), rng.choice([0, 0.5, 1, 1])
    band = None if flow.style.old or rng.random() < 0.55 else rng.choice([rng.randint(30, 120), rng.randint(180, 235)])
    blank = rng.choice([0, 0, 0, 0.1, 0.3, 0.95 if ruling == "grid" else 0])
    digits, leaders, most_lines = rng.randint(1, 5), rng.random() < 0.15, rng.choice([1, 2, 3, 5]) if wordy else 1

    zone, top, y = sheet.zone("table"), frame.y, frame.y
    for row in range(rng.choice([rng.randint(3, 8), rng.randint(4, 16), rng.randint(8, 50)])):
        if row == 0:
            head = replace(voice, style=rng.choice(["bold", "regular"]))
            cells = [_cell(flow, head, "words", 0, edges[at + 1] - edges[at] - em * 0.8, 2) for at in range(count)]
        else:
            cells = [
                []
                if at and rng.random() < blank
                else _cell(flow, voice, kind, digits, edges[at + 1] - edges[at] - em * 0.8, most_lines)
                for at, kind in enumerate(kinds)
            ]
        height = max(map(len, cells)) * em * 1.15 + 2 * pad
        if row > 1 and y + height > top + most_height:
            break
        shade = band if row == 0 else 232 if ruling == "zebra" and row % 2 == 0 else None
        if shade is not None:
            sheet.fill((left, y, left + width, y + height), shade)
        for at, lines in enumerate(cells):
            room = edges[at + 1] - edges[at] - em * 0.8
            for number, line in enumerate(lines):
                x = edges[at] + em * 0.4 + (room - natural_width(line)) * (anchor if kinds[at] != "words" else 0)
                ink = None if shade is None else 255 if shade < 128 else 0
                box = sheet.write(line, x, y + pad + number * em * 1.15, em, zone, ink=ink)
                for dot in range(round(box[2] + em), round(edges[1]), round(em * 0.6)) if leaders and not at else ():
                    sheet.fill((dot, box[3] - em * 0.35, dot + 2, box[3] - em * 0.35 + 2), sheet.ink)
        y += height
        if ruling in ("grid", "rows") or (row == 0 and ruling != "bare"):
            sheet.rule((left, y, left + width, y), grey=grey)
    if ruling in ("grid", "booktabs", "columns", "rows"):
        for edge in (top, y):
            sheet.rule((left, edge, left + width, edge), rng.choice([1, 1, 2]), grey)
    for edge in edges if ruling == "grid" else edges[1:-1] if ruling == "columns" else ():
        sheet.rule((edge, top, edge, y), grey=grey)
    if ruling not in ("bare", "header"):
        sheet.extend(zone, (left, top, left + width, y))
    frame.y = y
    return zone


def contents(flow: Flow) -> None:
    """A table of contents or an index: entries with page numbers at the right. It is a table, as in DocLayNet."""
    rng, voice = flow.rng, flow.style.body
    if not flow.make_room(flow.em * 8):
        return
    frame = flow.frame
    zone, dotted = flow.sheet.zone("table"), rng.random() < 0.7
    long_share, leader = rng.choice([0, 0.2, 0.6]), rng.choice("...-")
    for _ in range(rng.randint(6, 40)):
        if frame.room < flow.em:
            break
        words = flow.phrase(voice, rng.randint(1, max(flow.words_for(0.6, voice), 2)))
        words = words[: words_that_fit(words, frame.width * 0.8)]
        dot, number = flow.spell(voice, [leader, str(rng.randint(1, 400))])
        left = frame.left + flow.em * rng.choice([0, 0, 1.5])
        free = frame.right - left - natural_width([*words, number])
        dot = dot._replace(space=round(flow.em * 0.4) * (leader == "."))
        dots = [dot] * max(int(free / (dot.width + dot.space)), 0) if dotted else []
        if rng.random() < long_share and frame.room > flow.em * 4:  # an entry that takes two lines
            first = flow.phrase(voice, 20)
            flow.sheet.write(first[: words_that_fit(first, frame.width * 0.85)], frame.left, frame.y, flow.em, zone)
            frame.y += flow.em * voice.leading
        flow.sheet.write([*words, *dots, number] if dotted else words, left, frame.y, flow.em, zone)
        if not dotted:
            flow.sheet.write([number], frame.right - number.width, frame.y, flow.em, zone)
        frame.y += flow.em * voice.leading
    flow.skip(1)
