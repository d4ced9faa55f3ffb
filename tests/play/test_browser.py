"""The table in real Chromium. `make browser` installs one."""

import dataclasses
import os
import re
import shutil
import subprocess
import sys

import pytest

import president_env as pe
from tests.helpers import SAMPLES, president

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no Chromium: `make browser` installs it"
)
playwright = pytest.importorskip("playwright.sync_api")
PLAYABLE = "#hand .card:not(.dimmed)"


@pytest.fixture(scope="module")
def url():
    command = [sys.executable, "-m", "president_env", "serve", "--port", "0", "--seed", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    context, faults = browser.new_context(viewport={"width": 1100, "height": 760}), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on(
        "request", lambda r: r.url.startswith(("http://127.0.0.1", "file:")) or faults.append(r)
    )
    yield context.new_page()
    context.close()
    assert not faults


def settled(page):
    page.wait_for_selector("body[data-state]:not([data-state=waiting])")
    return page.get_attribute("body", "data-state")


def sit_down(page, url, preset="classic", opponents="greedy", **options):
    page.add_init_script("localStorage.setItem('pace', 0)")
    page.goto(url)
    page.select_option("#preset", preset)
    page.select_option("#everyone", label=opponents)
    page.click("text=House rules")
    for option, value in options.items():
        page.fill(f"[name={option}]", str(value))
    page.click("#deal")
    settled(page)


def hand(page):
    return page.locator("#hand .card").evaluate_all("cards => cards.map(c => c.dataset.card)")


def click_card(locator):
    locator.click(position={"x": 8, "y": 30})  # the rest may be under its neighbour


def follow_the_hint(page):
    """Make the hinted move by clicks alone, and return it."""
    page.click("#hint")
    playwright.expect(page.locator("#prompt")).to_contain_text("would play")
    words = re.search(r"play: (.*?) \(", page.inner_text("#prompt"))[1].replace("10", "T").split()
    if words == ["pass"]:
        page.click("#pass")
        return "pass"
    cards = [card for card in hand(page) if card[0] == words[-1]][: len(words) - ("give" in words)]
    for card in cards:
        click_card(page.locator(f"#hand [data-card='{card}']"))
    if page.locator("#hand .raised").count():
        page.click("#play")
    return words[0]


def play_to_the_end(page):
    seen = []
    while (state := settled(page)) != "over":
        if state == "result":
            seen.append(page.inner_text("#result"))
            page.click("#go-on")
            page.wait_for_selector("body:not([data-state=result])")
        elif page.is_visible("#decree"):
            seen.append("decree")
            page.click("#decree-list >> text=sits out")
        else:
            seen.append(follow_the_hint(page))
    return seen


def test_a_match_with_the_exchange_by_clicks_and_its_record(page, url):
    sit_down(page, url, opponents="random", max_hands=2)
    assert "give" in play_to_the_end(page)
    assert "the match" in page.inner_text("#result-title")
    with page.expect_download() as download:
        page.click("#download")
    assert len(next(pe.read_records(download.value.path())).moves) == 2


def test_a_drinking_match_with_a_decree(page, url):
    sit_down(page, url, "drinking", "random", target=2, points="1")
    seen = play_to_the_end(page)
    assert any("Sips" in shown and "New seating" in shown for shown in seen)
    assert "decree" in seen
    assert "pass locks=on" in page.inner_text("#in-force")
    assert page.locator(".hat").count() == 1


def test_a_drag_plays_a_card_and_a_dimmed_card_says_why_it_cannot_go(page, url):
    sit_down(page, url)
    card = page.locator(PLAYABLE).first
    name = card.get_attribute("data-card")
    card.drag_to(page.locator("#felt"), source_position={"x": 8, "y": 30})
    settled(page)
    assert name not in hand(page)
    click_card(page.locator("#hand .dimmed").first)
    playwright.expect(page.locator("#prompt")).to_have_text(re.compile(r"Not allowed: .*\(C\d\)"))


def test_the_keyboard_plays_and_a_reload_keeps_the_game_but_a_tab_does_not(page, url):
    sit_down(page, url)
    dealt = hand(page)
    page.keyboard.press("ArrowRight")
    assert re.fullmatch(r"\w+ of \w+", page.evaluate("document.activeElement.ariaLabel"))
    page.keyboard.press("Enter")
    settled(page)
    assert hand(page) == [dealt[0], *dealt[2:]]
    other = page.context.new_page()
    sit_down(other, url)
    page.reload()
    settled(page)
    assert (len(hand(page)), hand(other)) == (12, dealt)


def test_a_phone_shows_the_whole_table(page, url):
    page.set_viewport_size({"width": 375, "height": 667})
    sit_down(page, url, "drinking")
    for element in page.locator("#hand .card, .plate, #controls button").all():
        box = element.bounding_box()
        assert 0 <= box["x"] <= 375 - box["width"]
        assert 0 <= box["y"] <= 667 - box["height"]


def test_a_replay_page_steps_both_ways_and_keeps_names_as_text(page, tmp_path):
    record = next(pe.read_records(SAMPLES / "records-1.jsonl"))
    pe.write_records(tmp_path / "r", [dataclasses.replace(record, players=["</script><u>"] * 4)])
    president("replay", tmp_path / "r", "--html", tmp_path / "r.html", "--agent", "champion")
    page.goto((tmp_path / "r.html").as_uri())
    assert "champion would play" in page.inner_text("#prompt")
    assert page.inner_text("#seat-1 b") == "</script><u> 1"
    page.click("#next")
    assert page.locator("#pile .card").count() > 0
    page.keyboard.press("ArrowLeft")
    assert page.locator("#pile .card, .back").count() == 0
    page.select_option("#view", "2")
    assert page.locator(".back").count() == 39
