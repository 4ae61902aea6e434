"""The bookkeeping alone, against workers that are simulated, slow and mortal."""

import random
from collections import Counter

import pytest

from pagemill.engine.backlog import Backlog, Content, Hand
from pagemill.engine.messages import PieceReport
from pagemill.sources import Source


@pytest.mark.parametrize("seed", range(40))
def test_each_page_is_done_once_and_each_name_finished_once_whichever_workers_die(seed):
    chance = random.Random(seed)
    lengths = {f"content {number}": chance.choice([1, 1, 3, 20, 300]) for number in range(12)}
    content_of = {f"/{number}.pdf": chance.choice(list(lengths)) for number in range(20)}
    finished, done = [], Counter()
    backlog = Backlog((Source(uri, 1) for uri in content_of), len(content_of), len(content_of), "r", finished.append)
    hands = [Hand() for _ in range(chance.randint(1, 5))]
    fetching, analysing = {}, {}

    def receive(hand):
        for source, known in fetching.pop(hand, ()):
            content = known or backlog.contents.get(content_of[source.uri])
            if content is None:
                backlog.add(content := Content(content_of[source.uri], 1, [source]))
            elif not known:
                backlog.add_name(content, source)
            backlog.hold(hand, content, source.uri)

    def report(hand):
        for content, piece in analysing.pop(hand, ()):
            length = lengths[content.sha256]
            pages = list(range(1, length + 1) if piece.pages is None else piece.pages)[: chance.randint(1, 9)]
            got_to_it = chance.random() < 0.8
            done.update((content.sha256, page) for page in pages if got_to_it)
            backlog.hand_in(content, piece, PieceReport(length, pages) if got_to_it else PieceReport())

    def die(hand):
        backlog.drop(hand, fetching.pop(hand, ()))
        for content, piece in analysing.pop(hand, ()):
            backlog.suspect(content, piece, hung=False)
        hands[hands.index(hand)] = Hand()

    for _ in range(100_000):
        if backlog.empty and not any(fetching.values()):
            break
        hand = chance.choice(hands)
        analysing[hand] = analysing.get(hand) or backlog.take(hand, len(hands))
        fetching[hand] = fetching.get(hand) or backlog.to_fetch(hand, len(hands), idle=not analysing[hand])
        chance.choices([receive, report, die], [10, 10, 1])[0](hand)

    assert sorted(outcome.source.uri for outcome in finished) == sorted(content_of)
    assert done == Counter((name, page + 1) for name in set(content_of.values()) for page in range(lengths[name]))
