"""FUNSD's measures: micro-F1 of entities' roles, and F1 of links over all pairs of a page's entities."""

from dataclasses import dataclass, field

from pagemill.operators.forms.decoding import Judgement
from pagemill.operators.forms.graph import ANSWER
from pagemill.operators.records import Floats
from pagemill.training.evaluation import match_boxes
from pagemill.training.forms.labels import Form


@dataclass
class Tally:
    right: int = 0
    found: int = 0
    wanted: int = 0

    def add(self, right: int, found: int, wanted: int) -> None:
        self.right, self.found, self.wanted = self.right + right, self.found + found, self.wanted + wanted

    @property
    def f1(self) -> float:
        return round(2 * self.right / max(self.found + self.wanted, 1), 4)


@dataclass
class Scores:
    entities: Tally = field(default_factory=Tally)
    links: Tally = field(default_factory=Tally)
    fields: Tally = field(default_factory=Tally)  # the links that lead to values

    def add(self, form: Form, judgement: Judgement, boxes: Floats | None = None) -> None:
        """With `boxes`, the entities were found and not given, and each counts for the labelled one that it covers."""
        roles, links = judgement
        same = dict(enumerate(range(len(roles)))) if boxes is None else match_boxes(form.entities.boxes, boxes)
        self.entities.add(sum(roles[at] == form.roles[true] for at, true in same.items()), len(roles), len(form.roles))
        right = {(upper, lower) for upper, lower in links if (same.get(upper), same.get(lower)) in form.links}
        self.links.add(len(right), len(links), len(form.links))
        self.fields.add(
            sum(roles[lower] == ANSWER == form.roles[same[lower]] for _, lower in right),
            sum(roles[lower] == ANSWER for _, lower in links),
            sum(form.roles[lower] == ANSWER for _, lower in form.links),
        )

    def row(self) -> dict[str, float]:
        return {"entity_f1": self.entities.f1, "link_f1": self.links.f1, "field_f1": self.fields.f1}
