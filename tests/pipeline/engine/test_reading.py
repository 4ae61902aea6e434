import numpy as np

from pagemill.engine import reading
from pagemill.engine.reading import Stopwatch, read_here


def page(number, looks, held):
    """Ends with the sum of its replies. `held` gets how many pages are begun and not finished."""
    held.append(held[-1] + 1)
    total = 0
    for _ in range(looks):
        total += (yield np.full(1, number))["twice"].item()
    held.append(held[-1] - 1)
    return total


def read(looks):
    held = [0]
    pages = (page(number, count, held) for number, count in enumerate(looks))
    return list(read_here(pages, lambda images: [{"twice": 2 * each} for each in images], Stopwatch())), max(held)


def test_pages_that_travel_together_get_their_own_replies(monkeypatch):
    monkeypatch.setattr(reading, "GROUP_S", 1e6)
    looks = [1, 3, 1, 2, 1, 1, 0, 4] * 3
    assert read(looks) == ([2 * number * count for number, count in enumerate(looks)], reading.GROUP_PAGES)


def test_pages_that_are_slow_to_rasterise_are_held_one_at_a_time(monkeypatch):
    monkeypatch.setattr(reading, "GROUP_S", -1)
    assert read([1] * 9)[1] == 1
