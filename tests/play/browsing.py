"""Using the browser table as a player does."""

import os
import re

ON_CI = bool(os.environ.get("CI"))  # where a missing browser fails
PLAYABLE = "#hand .card:not(.dimmed)"
SCREENS = [(1366, 625), (390, 664), (375, 553), (360, 640), (844, 390)]


def settled(page):
    page.wait_for_selector("body[data-state]:not([data-state=waiting])")
    return page.get_attribute("body", "data-state")


def set_option(page, option, value):
    field = page.locator(f"[name={option}]")
    for group in page.locator("details:not([open])", has=field).element_handles():
        group.query_selector("summary").click()
    (field.select_option if field.evaluate("e => !!e.options") else field.fill)(value)


def sit_down(page, url, preset="classic", opponents="greedy", **options):
    page.goto(url)
    page.check(f"[name=preset][value={preset}]")
    page.evaluate("$('pace').value = 0; $('pace').onchange()")
    page.select_option("#everyone", label=opponents)
    for option, value in options.items():
        set_option(page, option, value)
    page.click("#deal")
    settled(page)


def hand(page):
    return page.locator("#hand .card").evaluate_all("cards => cards.map(c => c.dataset.card)")


def own_moves(page):
    return page.locator("#log-list li", has_text=re.compile("^You (play|pass|give|decree)")).count()


def click_card(locator, **how):
    locator.click(position={"x": 8, "y": 20}, **how)  # the rest may be under its neighbour


def leave(page, state, button):
    page.click(button)
    page.wait_for_selector(f"body:not([data-state={state}])")


def play_by_clicks(page, until="the match"):
    """The last card that goes, or else a pass. Returns all that the page said."""
    said = []
    while True:
        state = settled(page)
        said.append(page.inner_text("body"))
        if re.search(
            until, " ".join(page.locator("#in-force, #prompt, dialog[open]").all_inner_texts())
        ):
            return "\n".join(said)
        if state != "ready":
            leave(page, state, "#go-on" if state == "result" else "#seen")
        elif page.is_visible("#decree"):
            page.click("#decree-list >> text=sits out")
        else:
            click_card(page.locator(PLAYABLE).last)
            page.click("#play")
