"""The table in a real browser, in positions that are set up for it."""

import functools
import re
import threading

import pytest

from president_env.engine.match import new_match
from president_env.options import PRESETS
from president_env.play.lobby import OPPONENTS
from tests.helpers import ROOT, with_suits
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
    def deal(*hands, preset="classic", options=None, on=page, **position):
        position = {"deals": [with_suits(hands)], "leader": 0} | position
        monkeypatch.setattr(
            "president_env.play.seat.new_match", functools.partial(new_match, options=position)
        )
        sit_down(on, url, preset, **options or {})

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


ANSWERS = "6C 6D QH QS", "9C 9H 9S", "TD JD QD", "KC 3S"


@pytest.mark.parametrize(
    ("held", "picked", "options", "readings"),
    [
        ("5H 6H 8H KS XB", "5H 6H XB", {"sequences": "overlapping"}, 0),
        ("7H 8H 9D KS XB", "7H 8H XB", {}, 0),
        ("TH JH 5S XB", "TH JH XB", {"sequences": "overlapping"}, 2),
        ("5H 6H 8H KS XB", "5H XB", {}, 3),
        ("5H 6H 8H KS XB", "5H XB", {"suit_lock": "off"}, 0),
        ("5H 6H 8H KS XB", "8H XB", {}, 0),
        ("5H 6H 8H KS XB", "6H 8H", {}, 0),
        ("5H 2S XB", "2S XB", {}, 0),
        ("5H KS AS XB", "KS AS XB", {}, 0),
        ("5D 6D 2H XB", "5D 6D XB", {}, 0),
        ("6H 7H XB", "6H 7H XB", {}, 2),
    ],
)
def test_the_joker_is_declared_only_where_that_matters(
    page, dealt, held, picked, options, readings
):
    others = [" ".join(set(cards.split()) - set(held.split())) for cards in ANSWERS]
    dealt(held, *others, preset="daihinmin", options=options)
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


def test_a_joker_lies_in_its_place_and_shows_what_it_stands_for_on_every_screen(page, dealt):
    page.add_init_script(path=ROOT / "tests/play/layout.js")
    dealt(
        "3H 4H 5H 6H 7H 9H TH JH QH KH KS XB",
        *OTHERS[:1],
        "3S",
        "4S",
        "9D",
        preset="daihinmin",
        options={"power_8": "none"},
    )
    page.route("**/next", lambda request: None)  # the others wait, so the play stays on the pile
    pick(page, "3H KH")
    page.click("#play")
    expect(page.locator("#pile .card")).to_have_count(11)
    assert cards(page, "#pile .card")[4:7] == ["7H", "XB", "9H"]
    assert page.inner_text("#pile .declared .corner").replace("\ufe0e", "").split() == list("★8♥")
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("layoutFaults()") == [], width


def test_a_lone_card_raises_the_joker_that_makes_it_a_pair(page, dealt):
    dealt("KD 3D XB", "4 5 6", "4 5 6", "9 9 J", leader=3, options={"jokers": "1"})
    pick(page, "KD")
    assert cards(page, ".implied") == ["XB"]
    page.click("#play")
    expect(page.locator("#log-list")).to_contain_text("You play K♦ joker.")


@pytest.mark.parametrize(
    "act",
    [
        lambda page: page.click("#hint"),
        lambda page: pick(page, "3D"),
        lambda page: page.keyboard.press("p"),
        lambda page: page.locator("#hand .card").first.press("ArrowRight"),
    ],
    ids=["hint", "card", "P", "arrow"],
)
def test_a_decree_can_be_made_whatever_was_pressed_while_looking_at_the_table(page, dealt, act):
    options = {"players": "3"}
    dealt("3D 9D", "5 6", "7 8", preset="drinking", options=options, titles=[0, 1, 2])
    page.click("text=Look at the table first")
    act(page)
    page.wait_for_timeout(600)
    assert settled(page) == "ready"
    expect(page.locator("#play")).to_have_attribute("aria-disabled", "false")
    page.click("#play")
    page.click("#decree-list >> text=Change nothing")
    expect(page.locator("#log-list")).to_contain_text("You decline to decree.")


def test_a_refusal_is_in_plain_words_and_goes_when_a_legal_card_is_raised(page, dealt):
    dealt("KD KH 3D", "4 5", "4 5", "9 J", leader=3)
    pick(page, "KD KH")
    page.click("#play")
    refusal = "Not allowed: the play to beat has one card, so a set must have just as many."
    expect(page.locator("#prompt")).to_have_text(refusal)
    pick(page, "KD")
    expect(page.locator("#prompt")).to_have_text("Your turn: play or pass.")


def test_two_jokers_and_a_shared_win_are_each_told_once(page, dealt):
    options = {"jokers": "2", "players": "3", "points": "1,1", "max_hands": "1"}
    dealt("XB XR", "4", "5 6", options=options)
    pick(page, "XB XR")
    leave(page, "ready", "#play")
    assert settled(page) == "result"
    assert page.inner_text("#result-title") == "You and greedy 1 win the match together."
    assert "You play two jokers." in page.inner_text("#log-list")


def test_a_hint_marks_both_gifts_and_a_hopeless_hand_gets_no_praise(page, dealt):
    dealt("3D 5D 9D JD", "4 4 4", "6 6 6", "7 A 2", titles=[0, 1, 2, 3])
    play_by_clicks(page, "Choose 2 cards")
    page.click("#hint")
    expect(page.locator("#hand .hinted")).to_have_count(2)
    expect(page.locator("#prompt")).to_contain_text("would give")

    page.evaluate("sessionStorage.clear()")
    dealt("3D 4D", "Q", "K", "A", leader=1)
    assert settled(page) == "result"
    page.click("#show-review")
    expect(page.locator("#review-list")).to_contain_text("your cards left you little to decide")


def test_a_result_waits_until_the_lobby_is_closed(page, dealt):
    dealt("2D", "4 5", "6 7", "8 9")
    page.select_option("#pace", "350")
    pick(page, "2D")
    page.click("#play")
    page.click("#new")
    expect(page.locator("#log-list")).to_contain_text("The hand is over", timeout=20_000)
    page.wait_for_timeout(1200)
    assert page.locator("dialog[open]").evaluate_all("all => all.map((e) => e.id)") == ["lobby"]
    page.click("#cancel")
    expect(page.locator("#result")).to_be_visible()


def test_after_a_reload_the_lobby_has_the_tables_rules_and_powers(page, url):
    sit_down(page, url, "drinking", "tips", players="3", power_T="burn", presidents_fall="on")
    page.reload()
    settled(page)
    page.click("#show-rules")
    expect(page.locator("#rules-list")).to_contain_text("Any 10s go on anything")
    page.keyboard.press("Escape")
    page.click("#new")
    fields = "[name=preset]:checked", "[name=players]", "[name=power_T]", "[name=presidents_fall]"
    assert list(map(page.input_value, fields)) == ["drinking", "3", "burn", "on"]
    assert page.locator("#everyone :checked").text_content() == "tips"


def test_the_log_tells_of_a_power_and_of_the_fall(page, dealt):
    options = {"power_7": "lower", "presidents_fall": "on", "exchange": "0,0"}
    dealt("7D", "5 K K", "6 K", "9 9", options=options, titles=[1, 0, 2, 3])
    pick(page, "7D")
    leave(page, "ready", "#play")
    assert settled(page) == "result"
    log = page.inner_text("#log-list")
    assert "7s: the rank order turns round for the next play." in log
    assert "greedy 1 falls as President" in log


def test_a_table_that_has_closed_is_not_one_to_leave(page, url):
    sit_down(page, url)
    page.request.delete(f"{url}api/tables/{page.evaluate('table')}")
    page.keyboard.press("Enter")
    expect(page.locator("#lobby-error")).to_contain_text("This table has closed")
    page.click("#deal")
    expect(page.locator("dialog[open]")).to_have_count(0)
    assert settled(page) == "ready"


def test_a_hand_is_played_by_touch_alone(browser, dealt):
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**phone) as context:
        page = context.new_page()
        dealt("5D 5H KD 2D", "3 4 4", "3 6 6", "3 7 7", on=page)
        for card in ("5D", "5H"):
            page.tap(f"#hand [data-card='{card}']", position={"x": 8, "y": 20})
        page.tap("#play")
        expect(page.locator("#prompt")).to_have_text("Your turn: play or pass.", timeout=20_000)
        assert hand(page) == ["KD", "2D"]

        # A finger drags the 2 to the table. Playwright has no such gesture, so Chromium is told.
        card, felt = (page.locator(part).bounding_box() for part in ("[data-card='2D']", "#felt"))
        start, end = ({"x": box["x"] + 12, "y": box["y"] + 40} for box in (card, felt))
        finger = context.new_cdp_session(page)
        for kind, points in (("Start", [start]), ("Move", [end]), ("End", [])):
            finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        expect(page.locator("#log-list")).to_contain_text("You play 2♦.")
