"""The table in a real browser, in positions that are set up for it."""

import dataclasses
import functools
import re
import threading

import pytest

import president_env as pe
from president_env.engine.match import new_match
from president_env.options import PRESETS
from president_env.play.lobby import OPPONENTS
from tests.helpers import ROOT, SAMPLES, president, with_suits
from tests.play.browsing import (
    SCREENS,
    click_card,
    hand,
    leave,
    own_moves,
    play_by_clicks,
    set_option,
    settled,
    sit_down,
)

expect = pytest.importorskip("playwright.sync_api").expect
serving = pytest.importorskip("werkzeug.serving")
from president_env.play import server  # noqa: E402

pytestmark = pytest.mark.slow
OTHERS = "3C 4C 9C", "3H 4D TD", "3S 4S TS", "9D JD QD"


@pytest.fixture(scope="module")
def url():
    app = server.make_app(list(OPPONENTS), PRESETS["classic"], seed=1)
    listening = serving.make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=listening.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{listening.port}/"
    listening.shutdown()


@pytest.fixture
def dealt(page, url, monkeypatch):
    def deal(*hands, preset="classic", options=None, **position):
        position = {"deals": [with_suits(hands)], "leader": 0} | position
        monkeypatch.setattr(
            "president_env.play.seat.new_match", functools.partial(new_match, options=position)
        )
        sit_down(page, url, preset, **options or {})

    return deal


def pick(page, cards):
    for card in cards.split():
        click_card(page.locator(f"#hand [data-card='{card}']"))


def cards(page, selector):
    return page.locator(selector).evaluate_all("cards => cards.map(card => card.dataset.card)")


def test_a_review_marks_both_moves_and_every_hand_stays_within_reach(page, dealt):
    dealt("3D 2D", "Q", "K", "A")
    pick(page, "3D")
    leave(page, "ready", "#play")
    assert settled(page) == "result"
    page.keyboard.press("Escape")
    page.reload()
    while settled(page) == "exchange":
        leave(page, "exchange", "#seen")
    page.click("#show-hands")
    expect(page.locator("#hands-list")).to_contain_text("Hand 1: you were Scum")
    page.click("#hands-list >> text=Review")
    expect(page.locator(".verdict")).to_contain_text("It was better to play the 2", timeout=90_000)
    assert (cards(page, ".card.played"), cards(page, ".card.better")) == (["3D"], ["2D"])


def test_a_hint_marks_its_cards(page, dealt):
    dealt("7D 7H", "Q 3", "K 3", "A 3")
    page.click("#hint")
    expect(page.locator("#hand .hinted")).to_have_count(2)


def test_a_sequence_is_raised_by_its_ends_and_its_8_cuts(page, dealt):
    dealt("6H 7H 8H 9H KS KD", *OTHERS, preset="daihinmin")
    assert page.inner_text("#heading") == "Hand 1 of 100"
    pick(page, "6H 9H")
    assert cards(page, ".implied") == ["7H", "8H"]
    page.select_option("#pace", "1400")
    page.click("#play")
    expect(page.locator(".banner")).to_have_text("8 cuts")
    expect(page.locator("#log-list")).to_contain_text("You play 6♥ 7♥ 8♥ 9♥.")


@pytest.mark.parametrize(
    ("picked", "options", "readings"),
    [
        ("5H 6H XB", {}, 2),
        ("5H XB", {}, 3),
        ("5H XB", {"suit_lock": "off"}, 0),
        ("8H XB", {}, 0),
        ("6H 8H", {}, 0),
    ],
)
def test_the_joker_is_declared_only_where_that_matters(page, dealt, picked, options, readings):
    dealt("5H 6H 8H KS XB", *OTHERS, preset="daihinmin", options=options)
    pick(page, picked)
    page.click("#play")
    if readings:
        expect(page.locator("#joker-list button")).to_have_count(readings)
        words = page.inner_text("#joker-list button")
        page.click("#joker-list button")
        expect(page.locator("#log-list")).to_contain_text(f"You play {words}.")
    expect(page.locator("#hand [data-card=XB]")).to_have_count(0)


def test_a_revolution_and_a_lock_are_seen_as_they_happen(page, dealt):
    dealt("5D 5C 5H 5S KC 6D", *OTHERS, preset="daihinmin", seating=[0, 1, 2, 3, 4])
    page.select_option("#pace", "350")
    pick(page, "5D 5C 5H 5S")
    page.click("#play")
    expect(page.locator(".banner")).to_have_text("Revolution")
    expect(page.locator("#prompt")).to_have_text("Your lead.", timeout=20_000)
    pick(page, "KC")
    page.click("#play")
    expect(page.locator("#in-force")).to_contain_text(re.compile("low cards win.*Locked to ♣"))
    expect(page.locator("#log-list")).to_contain_text("The trick is locked to ♣.")


def test_the_president_gives_two_cards_at_once(page, dealt):
    dealt("3D 5D 9D JD", "4 4 4", "6 6 6", "7 A 2", titles=[0, 1, 2, 3])
    play_by_clicks(page, "Choose 2 cards")
    pick(page, "9D 3D 5D")
    assert cards(page, ".raised") == ["3D", "5D"]
    page.click("#play")
    expect(page.locator("#hand .card")).to_have_count(4)
    assert not {"3D", "5D"} & set(hand(page))


def test_the_lobby_offers_who_fits_keeps_each_seat_and_stays_until_a_deal(page, url):
    page.goto(url)
    page.click("text=Choose each opponent")
    seats = page.locator("#opponents select")
    seats.nth(1).select_option(label="tips")
    for _ in range(2):
        page.keyboard.press("Escape")
        expect(page.locator("#lobby")).to_be_visible()
    set_option(page, "players", "8")
    expect(seats).to_have_count(7)
    chosen = seats.evaluate_all("all => all.map(seat => seat.selectedOptions[0].text)")
    assert chosen == ["generalist", "tips", *["generalist"] * 5]
    assert "champion" not in page.inner_text("#everyone")
    set_option(page, "target", "10,000")
    page.click("#deal")
    expect(page.locator("#heading")).to_contain_text("10000 points")


def test_a_failed_request_is_tried_again_in_play_and_after_a_reload(page, url):
    sit_down(page, url)
    for act in (lambda: page.keyboard.press("Enter"), page.reload):
        page.route("**/api/tables/**", lambda route: route.abort())
        act()
        expect(page.locator("#trouble")).to_contain_text("Trying again")
        page.unroute("**/api/tables/**")
        assert (settled(page), own_moves(page), page.inner_text("#trouble")) == ("ready", 1, "")
    page.request.delete(f"{url}api/tables/{page.evaluate('table')}")
    page.reload()
    expect(page.locator("#lobby-error")).to_contain_text("This table has closed")


def test_a_drop_on_the_log_plays_nothing_and_refusals_are_in_a_players_words(page, dealt):
    dealt("3D 4D 5D 9D AD", "T 6 6 6", "7 7 7 3", "8 8 8 3")
    page.locator("#hand .card").first.drag_to(
        page.locator("#log"), source_position={"x": 8, "y": 30}
    )
    page.click("#pass", force=True)
    expect(page.locator("#prompt")).to_have_text("Not allowed: a leader cannot pass.")
    assert own_moves(page) == 0
    pick(page, "9D")
    page.click("#play")
    expect(page.locator("#prompt")).to_have_text("Your turn: play or pass.")
    pick(page, "3D")
    expect(page.locator("#prompt")).to_have_text("Not allowed: the rank must be higher than 10.")


def test_the_rules_state_the_aim_and_only_what_is_on_and_can_be_closed(page, url):
    sit_down(page, url, "daihinmin")
    page.click("#show-rules")
    assert page.inner_text("#rules-list li").startswith("The aim is")
    assert "ordinary cards" not in page.inner_text("#rules-list")
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator("#rules button")).to_be_in_viewport(ratio=1)


def test_a_phone_shows_the_whole_news(page, dealt):
    page.set_viewport_size({"width": 360, "height": 640})
    dealt("2D", "4 5", "6 7", "8 9", options={"forbidden_finish": "on"})
    page.select_option("#pace", "1400")
    pick(page, "2D")
    page.click("#play")
    expect(page.locator("#news")).to_contain_text("forbidden card")
    assert page.evaluate("$('news').scrollWidth <= $('news').clientWidth")


COVERED = """() => [...document.querySelectorAll(".seat :is(.corner, .number)")].filter(part => {
  const { left, top, width, height } = part.getBoundingClientRect();
  return !part.contains(document.elementFromPoint(left + 0.8 * width, top + height / 2));
}).length"""


@pytest.mark.parametrize("sample", ["records-1", "records-2"])
def test_a_replay_shows_open_hands_names_and_a_slider_on_every_screen(page, tmp_path, sample):
    record = next(pe.read_records(SAMPLES / f"{sample}.jsonl"))
    names = [f"runs/selfplay-2026-12-29-seed{p}" for p in range(record.rules.players)]
    pe.write_records(tmp_path / "r", [dataclasses.replace(record, players=names)])
    president("replay", tmp_path / "r", "--hand", 1, "--html", tmp_path / "r.html")
    page.add_init_script(path=ROOT / "tests/play/layout.js")
    page.goto((tmp_path / "r.html").as_uri())
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        assert (page.evaluate(COVERED), page.evaluate("layoutFaults()")) == (0, []), width
        assert page.locator("#step").bounding_box()["width"] >= 90
        assert page.text_content("#seat-1 b") == "…seed1 1"


@pytest.mark.parametrize("width", [360, 1000])
def test_long_names_leave_the_figures_of_an_arenas_report_in_view(page, tmp_path, width):
    result = pe.run_arena(["tips", "greedy", "random"], matches=8, max_hands=1)
    agents = [dataclasses.replace(a, name=f"runs/{'selfplay' * 9}-{a.name}") for a in result.agents]
    (tmp_path / "r.html").write_text(dataclasses.replace(result, agents=agents).to_html())
    page.set_viewport_size({"width": width, "height": 700})
    page.goto((tmp_path / "r.html").as_uri())
    edges = page.locator("td").evaluate_all("all => all.map(c => c.getBoundingClientRect().right)")
    assert max(edges) <= width
