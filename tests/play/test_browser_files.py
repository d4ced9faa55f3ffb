"""Replays and reports in a real browser, opened straight from disk."""

import base64
import dataclasses
import re

import pytest

import president_env as pe
from president_env.play.replay import record_frames
from tests.helpers import ROOT, SAMPLES, president
from tests.play.browsing import SCREENS

expect = pytest.importorskip("playwright.sync_api").expect
DAIHINMIN = SAMPLES / "records-2.jsonl"
COVERED = """() => [...document.querySelectorAll(".seat :is(.corner, .number)")].filter(part => {
  const { left, top, width, height } = part.getBoundingClientRect();
  return !part.contains(document.elementFromPoint(left + 0.8 * width, top + height / 2));
}).length"""


@pytest.fixture
def replay(page, tmp_path):
    def opened(records, *options, players=None):
        record = next(pe.read_records(records))
        record = dataclasses.replace(record, players=players or record.players)
        pe.write_records(tmp_path / "r", [record], overwrite=True)
        president("replay", tmp_path / "r", *options, "--html", tmp_path / "r.html")
        page.add_init_script(path=ROOT / "tests/play/layout.js")
        page.goto((tmp_path / "r.html").as_uri())
        page.wait_for_selector("#seat-1")
        return record

    return opened


@pytest.fixture
def report(page, tmp_path):
    def opened(result, width):
        (tmp_path / "r.html").write_text(result.to_html(), "utf-8")
        page.set_viewport_size({"width": width, "height": 700})
        page.goto((tmp_path / "r.html").as_uri())

    return opened


def test_a_replay_steps_both_ways_and_keeps_names_as_text(page, replay):
    replay(SAMPLES / "records-1.jsonl", "--agent", "champion", players=["</script><u>"] * 4)
    assert "champion would play" in page.inner_text("#prompt")
    assert page.text_content("#seat-1 b") == "</script><u> 1"
    page.click("#next")
    assert page.locator("#pile .card").count() > 0
    page.keyboard.press("ArrowLeft")
    assert page.locator("#pile .card, .back").count() == 0
    page.select_option("#view", "2")
    assert page.locator(".back").count() == 39


def test_a_replay_as_a_player_shows_just_what_that_player_saw(page, replay):
    record = replay(DAIHINMIN)
    assert record.rules.blind_tribute
    assert len(record.moves) > 1
    for player in range(record.rules.players):
        shown = page.evaluate("seer => hands.flat().map((frame) => seenBy(frame, seer))", player)
        for frame in shown:
            del frame["note"]
            for event in frame["events"]:
                event.pop("secret", None)
        saw = page.evaluate("frames => frames", record_frames(record, player, None))
        assert shown == saw


def test_a_replay_jumps_by_hand_keeps_its_place_and_shows_the_rules(page, replay):
    replay(DAIHINMIN)
    page.select_option("#which-hand", label="Hand 2")
    page.focus("#view")
    page.select_option("#view", "1")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    page.reload()
    expect(page.locator("#count")).to_contain_text("3 / ")
    assert (page.input_value("#which-hand"), page.input_value("#view")) == ("Hand 2", "1")
    assert int(page.get_attribute("#step", "max")) < 400, "the slider has one hand"
    for _ in range(4):
        page.keyboard.press("ArrowLeft")
    assert page.input_value("#which-hand") == "Hand 1"
    page.click("#show-rules")
    expect(page.locator("#rules-list")).to_contain_text("The 3♠ beats a lone joker")


def test_a_replay_takes_few_bytes_for_each_step(tmp_path):
    president("replay", DAIHINMIN, "--html", tmp_path / "r.html")
    packed = re.search(r'"text/plain">(.*?)<', (tmp_path / "r.html").read_text("utf-8"))[1]
    assert len(packed) < 100 * sum(map(len, next(pe.read_records(DAIHINMIN)).moves))


@pytest.mark.slow
@pytest.mark.parametrize(("sample", "players"), [("records-1", 4), ("records-2", 5)])
def test_a_replay_shows_open_hands_names_and_a_slider_on_every_screen(
    page, replay, sample, players
):
    names = [f"runs/selfplay-2026-12-29-seed{p}" for p in range(players)]
    replay(SAMPLES / f"{sample}.jsonl", "--hand", 1, players=names)
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        assert (page.evaluate(COVERED), page.evaluate("layoutFaults()")) == (0, []), width
        assert page.locator("#step").bounding_box()["width"] >= 90
        assert page.text_content("#seat-1 b") == "…seed1 1"


def charts(page):
    """Each chart's SVG as the browser has chosen it, and how many pixels a point of it takes."""
    found = page.locator("img").evaluate_all("all => all.map((img) => [img.currentSrc, img.width])")
    svgs = [base64.b64decode(source.partition(",")[2]).decode() for source, _ in found]
    points = [float(re.search(r'width="([\d.]+)pt"', svg)[1]) for svg in svgs]
    return svgs, [width / across for (_, width), across in zip(found, points, strict=True)]


@pytest.mark.slow
@pytest.mark.parametrize("width", [360, 790, 810])
def test_an_arenas_report_can_be_read_at_any_width(page, report, width):
    result = pe.run_arena(["tips", "greedy", "random"], "daihinmin", matches=10, max_hands=1)
    agents = [dataclasses.replace(a, name=f"runs/{'selfplay' * 9}-{a.name}") for a in result.agents]
    report(dataclasses.replace(result, agents=agents), width)
    edges = page.locator("td").evaluate_all("all => all.map(c => c.getBoundingClientRect().right)")
    assert max(edges) <= width
    svgs, scales = charts(page)
    sizes = [min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg))) for svg in svgs]
    assert min(size * scale for size, scale in zip(sizes, scales, strict=True)) >= 10
    assert "A rating is on Elo's scale" in page.inner_text("body")

    last_place = page.locator("td[data-heading=Daihinmin]").first
    heading = last_place.evaluate("cell => getComputedStyle(cell, '::before').content")
    assert heading == ('"Daihinmin"' if width < 800 else "none")
    bars = set(re.findall(r"fill: (#\w{6})", svgs[1])) - {"#ffffff"}
    assert len(bars) == 5
    assert all(min(bytes.fromhex(colour[1:])) < 160 for colour in bars), "none is nearly white"


@pytest.mark.slow
def test_a_comparisons_report_says_what_each_part_is(page, report):
    result = pe.read_result(SAMPLES / "comparison-5.json")
    methods = [
        dataclasses.replace(
            method, runs=[dataclasses.replace(r, curve=[[0, 0.1], [9, 0.4]]) for r in method.runs]
        )
        for method in result.methods
    ]
    report(dataclasses.replace(result, methods=methods), 1000)
    assert page.title() == page.inner_text("h1") == "President comparison"
    assert page.locator("p").last.inner_text().startswith("Learning curves")
    assert "by the steps of training" in page.locator("img").last.get_attribute("alt")
    colours = set(re.findall(r"stroke: (#\w{6})", charts(page)[0][-1])) - {"#000000"}
    assert len(colours) == len(methods) > 1
    chances = page.locator("p", has_text="probability of improvement").inner_text()
    assert "is the chance that" in chances
    assert "percentage points" not in chances
