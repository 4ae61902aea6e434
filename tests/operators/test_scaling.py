import numpy as np
import pytest

from pagemill.operators.scaling import least_size, resize


@pytest.mark.parametrize("side", [100, 130, 171, 199, 230, 390])
def test_shrinking_keeps_the_ink_of_every_hairline(side):
    pixels = np.full((side, side), 255, np.uint8)
    pixels[:, 16:-16:23] = 0
    small = resize(pixels, 100, 100)
    assert small is not pixels
    for x in np.flatnonzero(pixels[0] == 0) * 100 // side:
        assert (255 - small[50, x - 2 : x + 3]).sum() == pytest.approx(255 * 100 / side, rel=0.15)


def test_only_small_grey_pictures_are_made_from_fewer_pixels_than_they_have():
    assert least_size((724, 1024), colour=False) <= (2480 / 4, 3508 / 4)
    assert least_size((724, 1024), colour=True) == (724, 1024)
    assert least_size((2480, 3508), colour=False) == (2480, 3508)


def test_overview_keeps_the_ink_of_a_hairline():
    pixels = np.full((340, 340), 255, np.uint8)
    pixels[:, 101] = 0
    small = resize(pixels, 100, 100, least_size((100, 100), colour=False))
    assert (255 - small[50]).sum() == pytest.approx(255 * 100 / 340, rel=0.15)
