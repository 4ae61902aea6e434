"""The blocks that fill a column: paragraphs, headings, lists, figures and the rest."""

from collections.abc import Callable
from dataclasses import replace

from pagemill.training.images import fitted, trimmed
from pagemill.training.typeset.flow import Flow
from pagemill.training.typeset.fonts import ASCENT, pen_for
from pagemill.training.typeset.formulas import formula
from pagemill.training.typeset.pictures import picture
from pagemill.training.typeset.sheet import Frame, Word
from pagemill.training.typeset.style import Voice
from pagemill.training.typeset.tables import table

Block = Callable[[Flow], object]
MARKERS = ("•", "•", "•", "-", "–", "{}.", "{}.", "{})", "({})", "[{}]", "a")


def running_text(flow: Flow, voice: Voice, lines: float, ending: str | None = None, maths: float = 0) -> list[Word]:
    """Sentences, now and then with a bold lead-in, a few words in italics or some mathematics."""
    rng = flow.rng
    texts = flow.prose.sentences(flow.words_for(lines, voice), ending)
    words = flow.spell(voice, texts)
    if rng.random() < 0.1:
        lead = rng.randint(1, 3)
        words[:lead] = flow.spell(voice, texts[:lead], rng.choice(["bold", "bold", "italic"]))
    if rng.random() < 0.25:
        start = rng.randrange(len(words))
        stressed = replace(voice, tracking=0.2) if flow.style.old else replace(voice, style="italic")
        end = start + rng.choice([1, 3, 3, 8, 20])
        words[start:end] = flow.spell(stressed, texts[start:end])
    if flow.style.old:  # compositors put a wide space after a sentence
        words = [word._replace(space=word.space * 2) if word.text[-1] == "." else word for word in words]
    for at in range(1, len(words) - 1) if maths else ():
        if rng.random() < maths:
            words[at] = formula(rng, flow.em * voice.size, display=False)
    return words


def paragraph(flow: Flow, indented: bool = True, maths: float = 0, carried_over: bool = False) -> None:
    rng, style = flow.rng, flow.style
    if not flow.make_room(flow.em):
        return
    lines = min(rng.lognormvariate(1.45, 0.8), 40) * (1.5 if flow.frame.width < flow.em * 24 else 1)
    words = running_text(flow, style.body, lines, rng.choice([None] * 12 + [":", "?"]), maths)
    if carried_over:
        words = [*flow.spell(style.body, flow.prose.words(2)), *words[1:]]
    zone = flow.set("text", words, style.body, first_em=style.indent_em * (indented and not carried_over))
    if carried_over and zone >= 0:
        flow.sheet.sample.zones[zone].open_start = True
    flow.skip(style.gap_em)


def heading(flow: Flow, level: int | None = None) -> None:
    rng, style = flow.rng, flow.style
    voice = style.headings[rng.randrange(2) if level is None else level]
    if not flow.make_room(flow.em * (5 + 2 * voice.size)):
        return
    flow.frame.clear()
    flow.skip(rng.uniform(0.2, 1.3))
    number = rng.choice(["{}.", "{}", "{}.{}", "{}.{}.1", "IV."]).format(rng.randint(1, 9), rng.randint(1, 9))
    count = rng.choice([1, 2, 2, 3, 3, 4, 5, 7, 11] if flow.frame.width > flow.em * 24 else [1, 1, 2, 2, 3, 5])
    words = flow.spell(voice, [number]) * (rng.random() < 0.4) + flow.phrase(voice, count)
    frame, decoration = flow.frame, 1 if style.old else rng.random()
    if decoration < 0.07:
        words, shade = words[:3], rng.choice([rng.randint(30, 120), rng.randint(190, 230)])
        tall = flow.em * voice.size
        flow.sheet.fill((frame.left - 4, frame.y - tall * 0.3, frame.right, frame.y + tall * 1.3), shade)
        voice = replace(voice, ink=255 if shade < 128 else 0)
    flow.set("section_header", words, voice)
    if 0.07 < decoration < 0.15:
        flow.sheet.rule((frame.left, frame.y + 2, frame.right, frame.y + 2), rng.randint(1, 2), voice.ink)
    flow.skip(rng.uniform(0.35 if decoration < 0.15 else 0, 1.0))
    if level != 1 and rng.random() < 0.12:
        heading(flow, 1)
    elif rng.random() < 0.8:
        paragraph(flow, indented=rng.random() < 0.6)


def items(flow: Flow) -> None:
    rng, voice = flow.rng, flow.style.body
    marker, start = rng.choice(MARKERS[3 * flow.style.old :]), rng.choice([1, 1, 1, rng.randint(2, 30)])
    left, hang = rng.choice([0, rng.uniform(0.5, 2.5)]), rng.uniform(1.0, 2.2) + 0.7 * ("{" in marker)
    gap, longest, hanging = rng.choice([0, 0, rng.uniform(0.2, 0.9)]), rng.choice([0.6, 1.5, 3, 5]), rng.random() < 0.85
    flow.skip(rng.uniform(0, 0.5))
    for number in range(start, start + rng.randint(2, 8)):
        if not flow.make_room(flow.em):
            return
        text = f"{chr(97 + number % 26)})" if marker == "a" else marker.format(number)
        pen = pen_for(voice.family if text.isascii() else flow.stock.families["sans"][0], flow.em * voice.size)
        ink = pen.word(text)
        bullet = Word(text, ink, round(pen.em * ASCENT), max(round(hang * flow.em) - ink.shape[1], pen.space))
        words = [bullet, *running_text(flow, voice, rng.uniform(0.15, longest), rng.choice([None, "", ";"]))]
        flow.set("list_item", words, voice, first_em=-hang * hanging, left_em=left + hang * hanging)
        flow.skip(gap)
    flow.skip(max(flow.style.gap_em - gap, 0.3))


def references(flow: Flow) -> None:
    voice = flow.rng.choice([flow.style.note, flow.style.body])
    hang, gap = flow.rng.uniform(1, 3), flow.rng.choice([0, flow.rng.uniform(0.2, 1)])
    for _ in range(flow.rng.randint(3, 16)):
        if flow.make_room(flow.em):
            words = running_text(flow, voice, flow.rng.uniform(1.1, 3.6))
            flow.set("list_item", words, voice, first_em=-hang, left_em=hang)
            flow.skip(gap)
    flow.skip(0.6)


def quotation(flow: Flow) -> None:
    if flow.make_room(flow.em * 3):
        voice = replace(flow.style.body, size=flow.rng.uniform(0.85, 1), style=flow.rng.choice(["regular", "italic"]))
        inset = min(flow.rng.uniform(1.5, 3.5), flow.frame.width / flow.em / 8)
        flow.skip(0.6)
        words = running_text(flow, voice, flow.rng.uniform(1.5, 8))
        flow.set("text", words, voice, left_em=inset, right_em=flow.rng.choice([0, inset]))
        flow.skip(0.6 + flow.style.gap_em)


def short_lines(flow: Flow, voice: Voice | None = None, most: int = 9, label: str = "text") -> None:
    """Verse, an address or a signature: one region whose lines are broken by hand."""
    rng = flow.rng
    voice = voice or replace(flow.style.body, align=rng.choice(["left", "left", "centre"]))
    count = rng.randint(1, most)
    if not flow.make_room(flow.em * voice.size * (voice.leading * count + 1)):
        return
    flow.frame.clear()
    flow.skip(0.7)
    inset = rng.choice([0, rng.uniform(0, 0.2)]) * flow.frame.width / flow.em * (voice.align == "left")
    zone, longest = -1, min(flow.words_for(0.6, voice), 8)
    for _ in range(count):
        zone = flow.set(
            label, flow.phrase(voice, rng.randint(-(-longest // 2), longest)), voice, left_em=inset, zone=zone
        )
    flow.skip(0.9)


def equation(flow: Flow) -> None:
    rng, sheet = flow.rng, flow.sheet
    em = flow.em * rng.uniform(0.9, 1.3)
    rows = [255 - formula(rng, em, display=True).ink for _ in range(rng.choice([1, 1, 1, 1, 2, 3]))]
    if not flow.make_room(sum(row.shape[0] for row in rows) + flow.em * 3):
        return
    frame = flow.frame
    frame.clear()
    room, gap = frame.width - flow.em * 4, rng.uniform(0.3, 0.9)
    rows = [trimmed(fitted(row, min(room, row.shape[1]), row.shape[0])) for row in rows]
    left = frame.left + rng.choice([0.5, 0.5, 0.1, 0]) * (room - max(row.shape[1] for row in rows))
    left += flow.em * (left > frame.left)
    flow.skip(gap)
    zone, top = sheet.zone("formula"), frame.y
    for row in rows:
        sheet.stamp(255 - (row[:, ::-1] if sheet.mirrored else row), left, frame.y)
        sheet.extend(zone, (left, frame.y, left + row.shape[1], frame.y + row.shape[0]))
        frame.y += row.shape[0] + flow.em * 0.3
    if rng.random() < 0.55:
        number = flow.spell(flow.style.body, [rng.choice(["({})", "(2.{})"]).format(rng.randint(1, 30))])
        caption, x = sheet.zone("caption"), frame.right - number[0].width
        if rng.random() < 0.3:
            x = min(x, sheet.sample.zones[zone].box[2] + flow.em * rng.uniform(1.2, 4))
        sheet.write(number, x, (top + frame.y - flow.em * 1.3) / 2, flow.em, caption)
        sheet.sample.zones[caption].caption_of = zone
    flow.skip(gap)
    if flow.make_room(flow.em * 2) and rng.random() < 0.7:
        words = flow.spell(flow.style.body, flow.prose.words(2))
        words += running_text(flow, flow.style.body, rng.expovariate(0.7), rng.choice([None, ""]), 0.15)[1:]
        flow.set("text", words, flow.style.body)


def caption(flow: Flow, names: str | None) -> int:
    """A caption that starts with one of the names and a number or, with no names, a note on the source."""
    rng, voice = flow.rng, flow.style.caption
    if names is None:
        voice = replace(voice, size=voice.size * 0.9, style=rng.choice(["regular", "italic"]), align="left")
        lead = [rng.choice(["Source:", "Source:", "Note:", "Notes:"])]
    else:
        number = rng.choice(["{}.", "{}:", "{}", "2.{}", "3.{}."]).format(rng.randint(1, 12))
        lead = [rng.choice(names.split()[:1] * 3 + names.split()), number] * (rng.random() < 0.85)
    lines = rng.choice([rng.uniform(0.15, 0.9), rng.uniform(0.3, 1.8), rng.uniform(0.4, 3.5), rng.uniform(1, 6)])
    words = flow.spell(voice, lead, rng.choice([None, "bold"]))
    words += flow.spell(voice, flow.prose.sentences(flow.words_for(lines, voice), rng.choice([None, ""])))
    frame = flow.frame
    within = flow.into(Frame(frame.left, frame.y, frame.right, frame.bottom + flow.em * 2))
    column = within.frame
    zone = within.set("caption", words, voice)
    frame.y = column.y
    return zone


def exhibit(flow: Flow, kind: str) -> None:
    """A picture or a table, with its captions."""
    rng, sheet, language = flow.rng, flow.sheet, flow.prose.language
    if not flow.frames:
        return
    frame = flow.frame
    frame.clear()
    if frame.room < flow.em * 12:
        return paragraph(flow)
    names = language.table if kind == "table" else language.figure
    place = rng.choices(["above", "below", "none"], [6, 1.5, 2.5] if kind == "table" else [2.3, 6, 1.7])[0]
    flow.skip(rng.uniform(0.3, 1.2))
    captions = [caption(flow, names)] if place == "above" else []
    flow.skip(rng.uniform(0.2, 1))
    room = max(frame.room - flow.em * 4, flow.em * 4)
    if kind == "table":
        subjects = [table(flow, room)]
    else:
        panels = 2 if frame.width > flow.em * 30 and rng.random() < 0.12 else 1
        width = frame.width / panels * rng.choice([0.94 if panels > 1 else 1, rng.uniform(0.5, 0.94)])
        height, anchor = min(room, width * rng.uniform(0.4, 1.0)), rng.choice([0.5, 0.5, 0.5, 0])
        subjects, bottom = [], frame.y
        for panel in range(panels):
            image = picture(flow, round(width), round(height))
            left = frame.left + frame.width / panels * panel + (frame.width / panels - image.shape[1]) * anchor
            sheet.paste(image, left, frame.y)
            subjects.append(sheet.zone("picture", (left, frame.y, left + image.shape[1], frame.y + image.shape[0])))
            bottom = max(bottom, frame.y + image.shape[0])
        frame.y = bottom
    flow.skip(rng.uniform(0.3, 1.1))
    if place == "below":
        captions.append(caption(flow, names))
    elif place == "above" and rng.random() < 0.4:
        captions.append(caption(flow, None))
    for zone in captions:
        if zone >= 0:
            sheet.sample.zones[zone].caption_of = subjects[0]
    flow.skip(rng.uniform(0.7, 1.8))


def wrapped_picture(flow: Flow) -> None:
    """A picture at one side of the column, with text flowing round it."""
    if not flow.make_room(flow.em) or flow.frame.width < flow.em * 26 or flow.frame.room < flow.em * 20:
        return paragraph(flow)
    frame, rng = flow.frame, flow.rng
    frame.clear()
    width = frame.width * rng.uniform(0.3, 0.52)
    left = rng.choice([frame.left, frame.right - width])
    inner = Frame(left, frame.y - flow.em, left + width, frame.y + min(frame.room, flow.em * rng.uniform(16, 24)))
    exhibit(flow.into(inner), "picture")
    frame.obstacle = (left - flow.em, frame.y, left + width + flow.em, inner.y - flow.em / 2)
    while flow.frames and flow.frame is frame and frame.y < inner.y:
        paragraph(flow)


def drop_capital(flow: Flow) -> None:
    rng, style = flow.rng, flow.style
    pitch, rows = flow.em * style.body.leading, rng.randint(2, 5)
    if not flow.make_room(pitch * (rows + 3)):
        return
    frame, tall = flow.frame, pitch * (rows - 1) + flow.em * 0.8
    frame.clear()
    initial = flow.stock.cutting(rng, "initial") if style.old and rng.random() < 0.4 else None
    if initial is None:
        initial = trimmed(255 - pen_for(style.initials, 80).word(rng.choice("ADEHLMNPST")))
    initial = fitted(initial, frame.width / 3, tall)
    flow.sheet.paste(initial, frame.left, frame.y)
    frame.obstacle = (frame.left, frame.y, frame.left + initial.shape[1] + flow.em / 4, frame.y + tall)
    zone = flow.sheet.zone("text", frame.obstacle)
    flow.set("text", running_text(flow, style.body, rows + rng.uniform(1, 10)), style.body, zone=zone)
    flow.skip(style.gap_em)


def panel(flow: Flow) -> None:
    """A shaded or outlined box of text, or an advertisement."""
    rng = flow.rng
    if not flow.make_room(flow.em) or flow.frame.room < flow.em * 10:
        return paragraph(flow)
    frame, pad = flow.frame, flow.em * rng.uniform(0.5, 1.4)
    frame.clear()
    box = (frame.left, frame.y + pad / 2, frame.right, frame.y + min(frame.room, flow.em * rng.uniform(7, 26)))
    if flow.style.old or rng.random() < 0.4 or flow.sheet.paper < 200:
        flow.sheet.rule(box, rng.randint(1, 4))
    else:
        flow.sheet.fill(box, rng.randint(185, 242))
    inner = flow.into(Frame(box[0] + pad, box[1] + pad, box[2] - pad, box[3] - pad))
    if flow.style.old:
        while inner.make_room(flow.em * 5):
            loud = Voice(
                rng.choice([flow.style.display, flow.style.body.family]), rng.uniform(1.3, 2.4), "bold", "centre"
            )
            inner.set("section_header", inner.phrase(loud, 1), loud)
            short_lines(inner, replace(flow.style.body, align="centre"), 4)
    elif rng.random() < 0.6:
        heading(inner, 1)
    while inner.frames and not flow.style.old:
        if rng.random() < 0.33:
            items(inner)
        else:
            paragraph(inner)
    frame.y = box[3] + flow.em


def fields(flow: Flow) -> None:
    """Rows of a form: a printed label, a rule, and an answer typed or written on it."""
    rng, voice = flow.rng, replace(flow.style.body, align="left")
    answer = Voice(rng.choice(flow.stock.families[rng.choice(["hand", "typewriter"])]))
    across, step = rng.randint(1, 2), rng.uniform(2.0, 3.0)
    for _ in range(rng.randint(2, 7)):
        if not flow.make_room(flow.em * step):
            return
        frame = flow.frame
        for at in range(across):
            left, zone = frame.left + frame.width * at / across, flow.sheet.zone("text")
            right = left + frame.width / across - flow.em
            words = flow.spell(voice, [flow.prose.phrase(1)[0] + ":"])
            words += flow.spell(answer, [str(rng.randint(1, 9999))]) * (rng.random() < 0.7)
            box = flow.sheet.write(words, left, frame.y, flow.em, zone)
            flow.sheet.rule((left + words[0].width + 4, box[3], right, box[3]))
        flow.skip(step)
