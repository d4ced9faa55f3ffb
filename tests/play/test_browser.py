"""The table in real browsers. `make browser` installs Chromium and Firefox."""

import itertools
import os
import re
import shutil
import socket
import subprocess
import sys

import pytest

import president_env as pe
from president_env.play.replay import record_frames
from tests.helpers import ROOT, slow
from tests.play.browsing import (
    ON_CI,
    PLAYABLE,
    SCREENS,
    click_card,
    hand,
    own_moves,
    play_by_clicks,
    set_option,
    settled,
    sit_down,
)

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
playwright = pytest.importorskip("playwright.sync_api")
SLOW = f"{ROOT}/tests/witness.py:Slow"
SMALL_DECK = {"ranks": "5", "max_hands": "2"}


@pytest.fixture(scope="module")
def url():
    command = [sys.executable, "-m", "president_env", "serve", SLOW, "--port", "0", "--seed", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()


def download(page, link):
    with page.expect_download() as started:
        page.click(link)
    return next(pe.read_records(started.value.path()))


@pytest.mark.slow
def test_a_match_its_exchange_its_review_and_a_replay_with_the_same_suits(page, url):
    sit_down(page, url, opponents="random", **SMALL_DECK)
    said = play_by_clicks(page, "wins? the match")
    assert re.search(r"The exchange\s+.*(pays? .*[♦♣♥♠])", said)
    log = page.locator("#log-list li").all_inner_texts()

    page.click("#show-review")
    playwright.expect(page.locator("#review-list")).to_contain_text(
        re.compile("It was better|No other choice"), timeout=120_000
    )
    page.click("#close-review")
    record = download(page, "#download")
    frames = [frame for frame in record_frames(record, 0, None) if frame["hand"] == 2]
    replayed = " ".join(event["text"] for frame in frames for event in frame["events"])
    assert re.findall(r"\w+[♦♣♥♠]", replayed) == re.findall(r"\w+[♦♣♥♠]", " ".join(log))

    page.click("#go-on")
    page.click("#deal")
    page.wait_for_selector("body[data-state=ready]")
    page.click("#new")
    assert download(page, "#download-last") == record


@pytest.mark.skipif(not (FIREFOX or ON_CI), reason="no Firefox: `make browser` installs it")
@pytest.mark.slow
def test_the_main_flow_in_firefox(url, tmp_path):
    """By Mozilla's own driver, since Playwright's needs a Firefox of its own making."""
    marionette = pytest.importorskip("marionette_driver.marionette")
    from marionette_driver import Wait

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    firefox = marionette.Marionette(
        bin=FIREFOX, headless=True, port=port, workspace=tmp_path, gecko_log=str(tmp_path)
    )
    try:
        firefox.start_session()
        firefox.timeout.implicit = 20

        def find(selector):
            return firefox.find_element("css selector", selector)

        firefox.navigate(url)
        find("dialog[open] #everyone [value='4']").click()
        for part in (
            "details:has(#options) > summary",
            "#options details:has([name=max_hands]) summary",
            "#options details:has([name=ranks]) summary",
            "[name=ranks] [value='5']",
            "[name=jokers] [value='2']",
        ):
            find(part).click()
        find("[name=max_hands]").clear()
        find("[name=max_hands]").send_keys("2")
        firefox.execute_script("document.getElementById('pace').value = 0")
        find("#deal").click()
        states = []
        while not re.search("wins? the match", find("#result-title").text):
            if states:
                if states[-1] == "ready":
                    find(PLAYABLE).send_keys(" ")
                find(
                    {"ready": "#play", "result": "#go-on", "exchange": "#seen"}[states[-1]]
                ).click()
                Wait(firefox).until(
                    lambda _: find("body").get_attribute("data-state") != states[-1]
                )
            states.append(
                find("body[data-state]:not([data-state=waiting])").get_attribute("data-state")
            )
        assert states.count("result") == 2
        assert "You play" in find("#log-list").get_property("textContent")
        assert find("#download").get_attribute("href").startswith("blob:")
    finally:
        firefox.cleanup()


@pytest.mark.slow
def test_a_drinking_match_speaks_a_players_words(page, url):
    sit_down(page, url, "drinking", "random", ranks="5", players="3", target="3", points="1")
    said = play_by_clicks(page, "A pass is final: on")
    assert all(words in said for words in ("Sips", "Your decree"))
    assert page.locator(".hat").count() == 1
    page.click("#new")
    set_option(page, "hand_size", "9")
    set_option(page, "opening", "three_of_clubs")
    page.click("#deal")
    playwright.expect(page.locator("#lobby-error")).to_contain_text("First lead: by a draw")
    assert not re.findall(r"\w+[_=]\w+", said + page.inner_text("#lobby").replace(SLOW, ""))
    assert all(page.locator("#lobby label:not(:has([name^=power_])) small").all_text_contents())


def test_a_drag_plays_a_card_and_a_dimmed_card_says_why_it_cannot_go(page, url):
    sit_down(page, url)
    card = page.locator(PLAYABLE).first
    name = card.get_attribute("data-card")
    card.drag_to(page.locator("#felt"), source_position={"x": 8, "y": 30})
    settled(page)
    assert name not in hand(page)
    click_card(page.locator("#hand .dimmed").first)
    playwright.expect(page.locator("#prompt")).to_contain_text("Not allowed: ")


@pytest.mark.slow
def test_one_gesture_makes_one_move(page, url):
    sit_down(page, url)
    click_card(page.locator(PLAYABLE).first, click_count=2)
    assert (own_moves(page), page.locator(".raised").count()) == (0, 1)
    for key in ("Enter", "Enter", "Space", "Enter"):
        page.keyboard.press(key)
    settled(page)
    assert (own_moves(page), page.locator(".raised").count()) == (1, 0)

    page.hover("#pass")
    moves = []
    for count in (1, 2):  # a double click so slow that the next position is already up
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        moves.append(settled(page) and own_moves(page))
    for _ in range(2):  # a key that is held down
        page.keyboard.down("p")
        moves.append(settled(page) and own_moves(page))
    assert 1 < moves[0] == moves[1] < moves[2] == moves[3]


def test_a_reload_keeps_the_match_and_its_log_but_a_duplicated_tab_does_not(page, url):
    sit_down(page, url)
    page.keyboard.press("Enter")
    settled(page)
    before = hand(page), page.inner_text("#log-list")
    with page.expect_popup() as opened:
        page.evaluate("open(location.href)")  # which copies the tab's storage, as duplicating does
    playwright.expect(opened.value.locator("#lobby")).to_be_visible()
    page.reload()
    settled(page)
    assert (hand(page), page.inner_text("#log-list")) == before


@pytest.mark.slow
def test_the_lobby_can_be_cancelled_and_asks_before_it_ends_a_match(page, url):
    sit_down(page, url)
    table = page.evaluate("table")
    for buttons in (["#cancel"], ["#deal", "#stay"], ["#deal", "#abandon"]):
        assert page.evaluate("table") == table
        for button in ("#new", *buttons):
            page.click(button)
        playwright.expect(page.locator("dialog[open]")).to_have_count(0)
    assert page.evaluate("table") != table


def test_a_thinking_table_says_so_shows_the_own_move_and_holds_up_no_other(page, url):
    sit_down(page, url, opponents=SLOW)
    page.keyboard.press("Enter")
    playwright.expect(page.locator("#prompt")).to_contain_text("Slow 1 is thinking")
    assert own_moves(page) == 1
    other = page.request.post(
        f"{url}api/tables", data={"preset": "classic", "options": {}, "opponents": [1]}
    )
    assert other.json()["scenes"]
    assert "Slow 1 is thinking" in page.inner_text("#prompt")


@pytest.mark.slow
def test_a_late_hint_and_old_badges_are_not_shown(page, url):
    sit_down(page, url, opponents="tips")
    page.keyboard.press("h")
    playwright.expect(page.locator("#prompt")).to_contain_text("champion would play")
    held = []
    page.route("**/hint*", lambda route: held.append((route, route.fetch())))
    page.keyboard.press("h")
    while not held:
        page.wait_for_timeout(20)
    page.keyboard.press("Enter")
    settled(page)
    held[0][0].fulfill(response=held[0][1])
    page.wait_for_timeout(100)
    assert "would play" not in page.inner_text("#prompt")
    play_by_clicks(page, "Your lead")
    assert page.locator(".badge.passed, .badge.skipped").count() == 0


IN_VIEW = """() => {
  const box = document.activeElement.getBoundingClientRect();
  return document.activeElement !== document.body && box.top >= 0 && box.bottom <= innerHeight;
}"""


@pytest.mark.slow
def test_a_whole_match_by_keyboard_with_the_focus_in_view_and_all_of_it_spoken(page, url):
    page.set_viewport_size({"width": 375, "height": 553})
    sit_down(page, url, **SMALL_DECK)
    spoken = ""
    while not re.search("wins? the match", page.inner_text("#result-title")):
        assert page.evaluate(IN_VIEW)
        spoken += page.text_content("#spoken")
        while "cannot be played" in (page.evaluate("document.activeElement.ariaLabel") or ""):
            page.keyboard.press("ArrowRight")
        state = settled(page)
        page.keyboard.press("Enter")
        page.wait_for_selector(f"body:not([data-state={state}])")
        settled(page)
    for words in (
        r"greedy \d plays \w+ of \w+",
        "Your (turn|lead)",
        r"You hold \w+ of",
        "To beat: ",
    ):
        assert re.search(words, spoken), words


@pytest.mark.parametrize("players", [2, 4, 8, *slow(3, 5, 6, 7)])
def test_nothing_overlaps_and_every_card_can_be_reached_on_every_screen(page, url, players):
    page.add_init_script(path=ROOT / "tests/play/layout.js")
    sit_down(page, url, "drinking", players=str(players), jokers="2")
    for crowded, (width, height) in itertools.product((False, True), SCREENS):
        page.set_viewport_size({"width": width, "height": height})
        if crowded:
            page.evaluate("crowd()")
        if folder := os.environ.get("PRESIDENT_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{players}-{width}x{height}-{crowded}.png")
        assert page.evaluate("layoutFaults()") == [], (width, height, crowded)
