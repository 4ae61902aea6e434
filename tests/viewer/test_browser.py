import browsers
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from servers import wait_until

from pagemill.viewer.templating import link

pytestmark = pytest.mark.skipif(not browsers.installed(), reason="chromium and chromedriver are not on PATH")


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as browser:
        yield browser


def every(browser, selector):
    return browser.find_elements("css selector", selector)


def one(browser, selector):
    return wait_until(lambda: every(browser, selector), 30, selector)[0]


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def arrives(browser, ending):
    loaded = "return document.readyState === 'complete' && location.href"
    return wait_until(lambda: ending in (browser.execute_script(loaded) or ""), 30, ending)


def test_from_the_overview_through_a_filter_to_a_page_and_on_by_keyboard(browser, address):
    browser.get(address)
    browser.find_element("link text", "book").click()
    arrives(browser, "collection=book")
    browser.get_log("browser")  # the overview's pages have no sources
    Select(one(browser, "select[name=below]")).select_by_visible_text("under 50%")
    arrives(browser, "below=0.5")
    (card,) = every(browser, ".card")
    wait_until(lambda: all(image.get_property("naturalWidth") for image in every(card, "img")), 30, "thumbnails")
    card.click()
    arrives(browser, "page=7")
    assert one(browser, "li.found p").text == "ordinary"
    assert one(browser, ".sheet img").get_property("naturalHeight") == 1800
    for key, page in ((Keys.RIGHT, 8), (Keys.LEFT, 7), (Keys.LEFT, 6)):
        press(browser, key)
        arrives(browser, f"page={page}")
        assert one(browser, "li p").text == f"Leaf {page}"
    press(browser, Keys.ESCAPE)
    arrives(browser, "/pages?collection=book&below=0.5")
    assert browser.get_log("browser") == []  # no script error, and nothing from outside for the policy to block


def test_outlines_lie_where_the_lake_says_at_any_zoom(browser, address, viewed):
    browser.get(address + link("/page", uri=viewed / "<i>a & b#1%.pdf", page=1))
    widths = []
    for _ in range(2):
        page, title = one(browser, ".sheet img").rect, one(browser, "polygon[data-region='0']").rect
        place = [(title["x"] - page["x"]) / page["width"], (title["y"] - page["y"]) / page["height"]]
        size = [title["width"] / page["width"], title["height"] / page["height"]]
        assert [*place, *size] == pytest.approx([0.1, 0.1, 0.8, 0.36], abs=0.01)
        widths.append(page["width"])
        press(browser, "+")
    assert widths[1] > 1.4 * widths[0]


def test_a_page_without_its_source_still_shows_regions_links_and_text(browser, address):
    browser.get(address + link("/page", uri="/archive/report.pdf", page=1))
    assert "/archive/report.pdf" in wait_until(lambda: one(browser, "#absent").text, 30)
    one(browser, "polygon[data-region='4']").click()
    assert one(browser, "li.chosen p").text == "Figure 1: the quay"
    browser.find_element("link text", "caption of 3").click()
    one(browser, "polygon.chosen[data-region='3']")
    press(browser, Keys.UP)
    assert one(browser, "li.chosen p").text == "The quay was rebuilt in stone"
    assert one(browser, ".links .caption_of").is_displayed()
    press(browser, "l")
    assert not one(browser, ".links .caption_of").is_displayed()


def test_the_grid_grows_as_it_is_scrolled(browser, address):
    browser.get(f"{address}/pages")
    assert len(every(browser, ".card")) == 48
    browser.execute_script("scrollTo(0, document.body.scrollHeight)")
    wait_until(lambda: len(every(browser, ".card")) == 64 and not every(browser, "#more"), 30, "all the cards")


def test_markup_in_a_page_stays_text(browser, address):
    browser.get(f"{address}/pages?text=<img")
    assert one(browser, ".card .name").text == "<i>a & b#1%.pdf"
    one(browser, ".card").click()
    assert one(browser, "li p").text == "<img src=x onerror=alert(1)> {{ 7 * 7 }}"
    assert [one(browser, tag).text for tag in ("li mark", "li strong")] == ["<img", "<b>seal"]
