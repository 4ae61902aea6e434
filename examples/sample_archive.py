"""A small archive to try Pagemill on: a born-digital report, some old scans, and a download that went wrong."""

import io
from pathlib import Path

import pymupdf
from matplotlib.figure import Figure
from PIL import Image

from pagemill.training.synthesis import synthesise
from pagemill.training.typeset.stock import Stock

STYLE = """
* { font-family: serif; } p, li { font-size: 10px; line-height: 1.3; text-align: justify; margin: 0 0 7px 0; }
h1 { font-size: 22px; font-family: sans-serif; margin: 0; }
h2 { font-size: 12.5px; font-family: sans-serif; margin: 9px 0 5px 0; }
.small { font-size: 8.5px; text-align: left; } ul { margin: 0 0 6px 0; padding-left: 16px; } li { margin: 0 0 3px 0; }
table { border-collapse: collapse; width: 100%; }
td, th { font-size: 8.5px; border: 0.5px solid #555; padding: 3px 8px; }
"""
LEFT = """<h2>1. Why the survey was made</h2>
<p>The registers of the harbour office run without a break for more than a century. They record each vessel that came
in, what she carried and what dues she paid. For most of that time they stood in a loft above the weigh-house, where
the roof let in both rain and starlings.</p>
<p>Before any volume is sent to be scanned, we need to know how many leaves there are, how many can be turned safely,
and how many must first go to the binder. This report gives those numbers. They are made up, like the harbour.</p>
<h2>2. What was found</h2>
<p>Damage follows the paper more closely than it follows age. The oldest volumes are of rag paper and have come through
well. Those from the years of cheap wood pulp are brown and brittle, and many have lost their corners.</p>"""
RIGHT = """<p>Three kinds of harm account for nearly all the leaves that cannot be scanned as they are:</p>
<ul><li>tears along the fold, where the sewing has pulled through the paper;</li>
<li>tide marks from water, which have lifted the ink in places;</li>
<li>pasted slips that hide the entries beneath them.</li></ul>
<p class="small"><b>Table 1.</b> Leaves in each series, and those in need of repair.</p>
<table><tr><th>Series</th><th>Volumes</th><th>Leaves</th><th>To repair</th></tr>
<tr><td>Arrivals</td><td>112</td><td>31,400</td><td>2,150</td></tr><tr><td>Dues</td><td>86</td><td>22,900</td><td>1,730</td></tr>
<tr><td>Pilots</td><td>41</td><td>9,800</td><td>410</td></tr><tr><td>Wrecks</td><td>12</td><td>2,300</td><td>95</td></tr>
<tr><td>Letters</td><td>57</td><td>14,600</td><td>1,220</td></tr></table>
<h2>3. What should be done</h2>
<p>The sound volumes can go to the scanner at once, in the order in which readers ask for them. The rest should be
boxed and laid flat until the binder has seen them. None should go back to the loft.</p>
<p>Each night's scans can then be checked by morning. A query over their layouts will show which pages hold tables,
which are blank, and which were laid on the glass upside down.</p>
<p>The survey should be made again in ten years. By then it will be plain whether the brittle volumes have come to
rest, or whether they are still getting worse in their boxes.</p>"""
CAPTION = '<p class="small"><b>Figure 1.</b> Leaves in need of repair, by the age of the volume.</p>'
NOTE = """<p class="small"><sup>1</sup> One leaf in twenty was examined in each volume, and every leaf in those that had
been wet.</p>"""
SCANS = {"gazette.jpg": ("gazette", 3), "book.tif": ("book", 5), "letter.png": ("letter", 8)}


def chart() -> bytes:
    figure, picture = Figure((3.3, 2.25), dpi=200, layout="constrained"), io.BytesIO()
    axes = figure.subplots()
    axes.bar([str(decade) for decade in range(1830, 1950, 20)], [2, 3, 7, 14, 11, 5], color="#4a7a9d")
    axes.set_ylabel("Leaves to repair (%)", fontsize=8)
    axes.tick_params(labelsize=8)
    figure.savefig(picture, format="png")
    return picture.getvalue()


def write_report(path: Path) -> None:
    with pymupdf.open() as report:
        page = report.new_page(width=595, height=700)
        blocks = {
            (50, 32, 545, 50): '<p class="small">Harbour Office Records: Condition Survey</p>',
            (50, 72, 545, 110): "<h1>The state of the harbour registers</h1>",
            (50, 112, 288, 400): LEFT,
            (307, 121, 545, 610): RIGHT,
            (50, 566, 288, 596): CAPTION,
            (50, 614, 288, 645): NOTE,
            (292, 660, 320, 680): '<p class="small">7</p>',
        }
        for box, html in blocks.items():
            page.insert_htmlbox(box, html, css=STYLE)
        page.insert_image((50, 398, 288, 560), stream=chart())
        page.draw_line((50, 611), (130, 611), width=0.5)
        report.save(path, garbage=3, deflate=True)


def write_archive(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_report(folder / "survey.pdf")
    stock = Stock()
    for name, (genre, seed) in SCANS.items():
        Image.fromarray(synthesise(seed, stock, genre, aged_share=1).image).save(folder / name)
    (folder / "minutes.pdf").write_text("<html><body>404 Not Found</body></html>", encoding="utf-8")
