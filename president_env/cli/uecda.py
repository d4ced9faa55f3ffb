"""`president uecda join` and `referee`."""

import contextlib
import itertools
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from president_env.agents.registry import entrant
from president_env.cli import options
from president_env.errors import PresidentError, whole_number
from president_env.progress import progress_bar
from president_env.rules.shuffle import check_seed
from president_env.uecda import wire

app = Typer(no_args_is_help=True, rich_markup_mode=None)
HELP = "Play Daihinmin by the protocol of the UECda contest."
Hands = Annotated[int, Option(min=1, max=1000, help="In a match, before the titles start afresh.")]


@app.command()
def join(
    agent: options.Agent,
    host: Annotated[str, Option(help="The referee's address.")] = wire.HOST,
    port: Annotated[int, Option(min=1, max=65535, help="The referee's port.")] = wire.PORT,
    hands: Hands = wire.HANDS,
    seed: Annotated[int, Option(help="Fixes the agent's random choices.")] = 0,
) -> None:
    """Seat an agent at a UECda referee."""
    from president_env.uecda.client import Client

    rules = wire.contest_rules(hands)
    client = Client(entrant(agent, rules), rules, check_seed(seed))
    try:
        client.join(host.strip(), port)
    finally:
        if any(client.points):
            print(client.summary())


@app.command()
def referee(
    agents: Annotated[
        list[str] | None, Argument(help="For the first seats. Clients take the others.")
    ] = None,
    matches: Annotated[int, Option(help="How many to play.")] = 10,
    hands: Hands = wire.HANDS,
    host: Annotated[str, Option(help="The address to listen on.")] = wire.HOST,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = wire.PORT,
    timeout: Annotated[float, Option(help="The seconds that a client has for a message.")] = 60.0,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    record: Annotated[Path | None, Option(help="Add the matches to this JSON Lines file.")] = None,
) -> None:
    """Referee for five players, and print the arena's result."""
    from president_env.arena.records import RECORDS, record_appender
    from president_env.arena.schedule import MAX_MATCHES
    from president_env.uecda.referee import Referee, listen

    options.check_outputs((record, RECORDS))
    total, played = whole_number("matches", matches, 1, MAX_MATCHES) * hands, itertools.count(1)
    if not 0 < timeout <= 86_400:
        raise PresidentError(f"--timeout must be above 0 seconds and up to a day, not {timeout}.")
    rules = wire.contest_rules(hands)
    table = Referee([entrant(agent, rules) for agent in agents or []], rules, check_seed(seed))
    try:
        with contextlib.ExitStack() as stack:
            if empty := wire.PLAYERS - len(table.names):
                server = stack.enter_context(listen(host.strip(), port))
                address = "{}, port {}".format(*server.getsockname())
                print(f"Waiting at {address}, for clients: {empty}.", file=sys.stderr, flush=True)
                stack.enter_context(table.seated(server, timeout))
            write = stack.enter_context(record_appender(record))
            show = stack.enter_context(progress_bar(True))
            table.play(matches, write, lambda: show((n := next(played)) / total, f"{n:,} hands"))
    finally:
        if result := table.result():
            print(result.to_json() if as_json else result)
