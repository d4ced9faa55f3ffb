"""`president serve`, `play`, `replay`, `advise` and `rules`."""

import logging
import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from president_env.agents.registry import entrant
from president_env.cli import options
from president_env.cli.options import table_rules
from president_env.errors import PresidentError, brief, require, whole_number
from president_env.files import write_text
from president_env.options import rules_label
from president_env.rules.shuffle import check_seed


def serve(
    agents: Annotated[
        list[str] | None, Argument(help="More opponents to offer, such as a run's folder.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    rules: options.Preset = None,
    changes: options.Changes = None,
    seed: options.AnySeed = None,
) -> None:
    """Open a card table in the browser."""
    waitress, _ = require("waitress", "web"), require("flask", "web")
    from president_env.play.addresses import clean_host, url_of
    from president_env.play.lobby import OPPONENTS
    from president_env.play.seat import best_agent
    from president_env.play.server import MAX_CONNECTIONS, MAX_REQUEST_BYTES, THREADS, make_app

    named, host = agents or [], clean_host(host)
    table = table_rules(rules, changes, named)
    for agent in named:
        entrant(agent, table).build(check_seed(seed))
    offered = dict.fromkeys([*named, best_agent(table).name, *OPPONENTS])
    app = make_app(list(offered), table, host, seed)
    try:
        server = waitress.create_server(
            app,
            host=host,
            port=port,
            threads=THREADS,
            max_request_body_size=2 * MAX_REQUEST_BYTES,
            connection_limit=MAX_CONNECTIONS,
            asyncore_use_poll=True,  # select() fails on a file descriptor above 1,023
            channel_timeout=10,  # seconds, after which an idle connection makes room
            cleanup_interval=2,
        )
    except (OSError, ValueError) as error:
        raise PresidentError(f"Cannot listen on {host}, port {port}: {error}.") from None
    if hasattr(server, "effective_listen"):  # a name with several addresses, each on its own port
        host, port = server.effective_listen[0]
    url = url_of(host, getattr(server, "effective_port", port))
    print(f"The table is open at {url} (Ctrl-C closes it).", flush=True)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of any short wait
    sys.setswitchinterval(0.0002)  # or each numpy call of one table waits 5 ms for another's search
    server.run()


def play(
    opponents: options.Opponents = None,
    rules: options.Preset = None,
    changes: options.Changes = None,
    seed: options.AnySeed = None,
    record: Annotated[
        Path | None, Option(help="Add the finished match to this JSON Lines file.")
    ] = None,
) -> None:
    """Play a match in the terminal, by default against the champion."""
    from president_env.arena.records import RECORDS, record_appender
    from president_env.play import terminal
    from president_env.play.seat import Seat, best_agent, opponent

    table = table_rules(rules, changes, opponents or ())
    options.check_outputs((record, RECORDS))
    others = [opponent(agent, table) for agent in opponents] if opponents else [best_agent(table)]
    seat = Seat(table, others, check_seed(seed))

    def save() -> None:
        if record:
            with record_appender(record) as add:
                add(seat.record())

    if not terminal.play(seat, save) and record:
        print(f"Only a finished match has a record, so {record} was not written.")


def replay(
    file: Annotated[Path, Argument(help="Game records, as JSON Lines.")],
    match: Annotated[int, Option(help="Which of the file's matches, from 1.")] = 1,
    hand: Annotated[int | None, Option(help="Show only this hand, from 1.")] = None,
    player: Annotated[int | None, Option(help="Show only what this player sees, from 0.")] = None,
    agent: Annotated[str | None, Option(help="Show this agent's preferences at each move.")] = None,
    html: Annotated[Path | None, Option(help="Write a self-contained page.")] = None,
    gif: Annotated[Path | None, Option(help="Write an animated picture.")] = None,
    review: Annotated[
        bool, Option("--review", help="Instead, show that player's most costly choices.")
    ] = False,
) -> None:
    """Step through a recorded match, forwards and back."""
    from president_env.arena.records import read_record
    from president_env.play import review as coaching
    from president_env.play import terminal
    from president_env.play.replay import (
        GIF,
        PAGE,
        record_frames,
        recorded_choices,
        replay_page,
        write_gif,
    )

    options.check_outputs((html, PAGE), (gif, GIF))
    record = read_record(file, match)
    if player is not None:
        whole_number("--player", player, 0, record.rules.players - 1)
    if hand is not None:
        whole_number("--hand", hand, 1, len(record.moves))
    if review:
        if player is None or html or gif or agent:
            raise PresidentError("--review needs --player, and takes only --match and --hand more.")
        coach = coaching.Coach(record.rules)
        for number, choices in recorded_choices(record, player).items():
            if hand in (None, number):
                print(
                    coaching.review_text(number, coach.review(choices)),
                    end="\n\n",
                    flush=True,
                )
        return
    frames = record_frames(record, player, entrant(agent, record.rules) if agent else None)
    if hand is not None:
        frames = [frame for frame in frames if frame["hand"] == hand]
    if gif:
        write_gif(gif, frames)
    if html:
        write_text(html, replay_page(record.rules, frames))
    if not (html or gif):
        terminal.step_through(frames)


def advise(
    hand: Annotated[list[str], Argument(help="Your cards, such as 3 5 10 K 2, 3C 10♥, or jack.")],
    beat: Annotated[
        str, Option(help="The play to beat, such as 77 or 5H6H7H. By default you lead.")
    ] = "",
    played: Annotated[str, Option(help="Cards that were played earlier in the hand.")] = "",
    cards: Annotated[
        str | None, Option(help="The others' hand sizes in turn order, such as 5,1,8.")
    ] = None,
    by: Annotated[int | None, Option(help="Which of the others laid the set, from 1.")] = None,
    revolution: Annotated[
        bool | None, Option("--revolution/--no-revolution", help="The rank order is reversed.")
    ] = None,
    locked: Annotated[bool, Option("--locked", help="The suits to beat are locked.")] = False,
    agent: Annotated[
        str | None, Option(help="Whom to ask.  [default: the strongest that fits]")
    ] = None,
    rules: options.Preset = None,
    changes: options.Changes = None,
) -> None:
    """Print an agent's ranked moves for a position."""
    from president_env.play import advice
    from president_env.play.seat import best_agent

    table = table_rules(rules, changes, [agent])
    if cards is not None and not re.fullmatch(r"[\s,]*([0-9]{1,2}\b[\s,]*)+", cards):
        raise PresidentError(f"--cards takes numbers such as 5,1,8, not {brief(cards)}.")
    sizes = None if cards is None else list(map(int, re.findall("[0-9]+", cards)))
    adviser = entrant(agent, table) if agent else best_agent(table)
    moves, assumptions = advice.advise(
        adviser, table, " ".join(hand), beat, played, sizes, by, revolution, locked
    )
    print(f"{adviser.name} would play:")
    width = max(8, *(len(move) for move, _ in moves))
    for move, probability in moves:
        print(f"  {move:{width}} {probability:6.1%}")
    print("Assumed:", *(f"  {assumption}" for assumption in assumptions), sep="\n")


def rules(
    name: Annotated[
        str | None, Argument(help="classic, drinking, daihinmin, small, or a TOML file.")
    ] = None,
    preset: options.Preset = None,
    changes: options.Changes = None,
) -> None:
    """Explain a table's rules in plain sentences."""
    from president_env.encoding.explain import for_players

    if name is not None and preset is not None:
        raise PresidentError("Name the rules once.")
    table = table_rules(preset if name is None else name, changes)
    print(
        f"President: {rules_label(table)}", *(f"- {line}" for line in for_players(table)), sep="\n"
    )
