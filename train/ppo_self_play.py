"""Masked self-play PPO in one file, on public names only. Copy it and change it.

    python train/ppo_self_play.py --minutes 5 --out runs/ppo.safetensors
    president arena runs/ppo.safetensors tips

One network plays every seat. A hand is an episode for each seat, and is rewarded by place.
With --mirror-descent it is magnetic mirror descent, which comes near an equilibrium of `small`.
"""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import typer
from torch import Tensor, nn

import president_env as pe

TABLES = 1024  # one turn at all of them is a minibatch
STEPS = 48  # at each table in one round
WIDTH = 128
RATE = 2e-3  # falls to nothing in a straight line
ENTROPY = 0.06, 0.01  # the weight of the bonus, at the start and at the end
MIRROR_ENTROPY, MIRROR_KL = (0.3, 0.05), 0.05  # and that of its penalty for leaving the last policy
GAE_LAMBDA = 0.7
CLIP = 0.2


class Turn(NamedTuple):
    """One decision at each of N tables, among M legal moves in all."""

    inputs: Tensor  # (N, inputs)
    legal: Tensor  # (N, K): the legal actions, padded with -1
    slots: Tensor  # (M, k): for each legal move, the outputs that add up to its logit
    choices: Tensor  # (N, 1): the places in `legal` of the moves that were made
    log_probabilities: Tensor  # (N,)
    values: Tensor  # (N,)


class Network(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(WIDTH, outputs), nn.Linear(WIDTH, 1)
        nn.init.normal_(self.policy.weight, std=0.002)

    def forward(self, inputs: Tensor, legal: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability (N, K) of each listed move, and the value (N,) of each position."""
        hidden = self.trunk(inputs.float())
        # Moves that are alike share outputs: what is learnt about one rank holds for the others.
        rows, places = (legal >= 0).nonzero(as_tuple=True)
        scores = self.policy(hidden)[rows[:, None], slots.long()].sum(dim=1)
        logits = torch.full(legal.shape, -1e4).index_put((rows, places), scores)
        return logits.log_softmax(dim=1), self.value(hidden)[:, 0]


@torch.no_grad()
def play(engine: pe.Engine, encode, network: Network) -> tuple[list[Turn], Tensor]:
    """One round at every table. Returns its turns, and their returns (STEPS, N)."""
    turns, players, rewards, ends = [], [], [], []
    for _ in range(STEPS):
        legal = engine.legal_actions()
        inputs, slots = encode.listed(engine.observe(), legal)
        seen = tuple(map(torch.from_numpy, (inputs, legal, slots)))
        logs, values = network(*seen)
        choices = logs.exp().multinomial(1)
        turns.append(Turn(*seen, choices, logs.gather(1, choices)[:, 0], values))
        players.append(engine.player)
        rewards.append(engine.step(np.take_along_axis(legal, choices.numpy(), axis=1)[:, 0])[0])
        ends.append(engine.outcome.hand_ended)

    values = np.stack([turn.values for turn in turns])
    return turns, torch.from_numpy(lambda_returns(values, players, rewards, ends))


def lambda_returns(values: np.ndarray, players: list, rewards: list, ends: list) -> np.ndarray:
    """By step and table. NaN where that seat has not decided again, and its hand goes on.

    The next row of a table is mostly another seat's. So each seat keeps its own account of what
    lies ahead of it: the hand's reward, or else its next decision.
    """
    tables, returns = np.arange(values.shape[1]), np.empty_like(values)
    ahead = np.full(rewards[0].shape, np.nan, np.float32)
    for step in reversed(range(len(values))):
        ahead[ends[step]] = rewards[step][ends[step]]
        returns[step] = ahead[tables, players[step]]
        advantages = np.nan_to_num(returns[step] - values[step])
        ahead[tables, players[step]] = values[step] + GAE_LAMBDA * advantages
    return returns


def learn(
    network: Network,
    optimizer: torch.optim.Optimizer,
    turns: list[Turn],
    returns: Tensor,
    entropy_weight: float,
    kl_weight: float = 0.0,
) -> float:
    """One pass over the round. Playing is cheap, so no decision is used twice."""
    advantages, known = returns - torch.stack([turn.values for turn in turns]), returns.isfinite()
    advantages /= advantages[known].std() + 1e-8
    for step in torch.randperm(len(turns)).tolist():
        turn, rows = turns[step], known[step]
        logs, values = network(turn.inputs, turn.legal, turn.slots)
        log_ratio = (logs.gather(1, turn.choices)[:, 0] - turn.log_probabilities)[rows]
        ratio = log_ratio.exp()
        kl = (ratio * log_ratio - ratio + 1).sum() / TABLES  # estimated from the moves made
        clipped, advantage = ratio.clamp(1 - CLIP, 1 + CLIP), advantages[step, rows]
        gain = torch.minimum(ratio * advantage, clipped * advantage).sum() / TABLES
        entropy = -(logs.exp() * logs).sum(dim=1).mean()
        value_loss = (values[rows] - returns[step, rows]).square().sum() / TABLES
        optimizer.zero_grad()
        (value_loss - gain - entropy_weight * entropy + kl_weight * kl).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
    return entropy.item()


def train(
    out: Path = Path("runs/ppo.safetensors"),
    rules: str = "classic",
    minutes: float = 5.0,
    seed: int = 0,
    mirror_descent: bool = False,
) -> Path:
    """Train by self-play, and save the policy as a checkpoint."""
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # tiny probabilities would slow every product down

    # Turns with one legal move teach nothing. Only the top places score, so they are worth most.
    by_place = np.linspace(1, 0, pe.Engine(1, rules).rules.players) ** 2
    reward = 2 * (by_place - by_place.mean())
    engine = pe.Engine(TABLES, rules, seed, reward=reward, skip_forced=True)

    # The observation itself would do, but cards described by strength are much quicker to learn.
    encode = pe.network_inputs(rules)
    network = Network(encode.inputs, encode.outputs)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)

    started, steps, reported = time.monotonic(), 0, -1
    while (progress := (time.monotonic() - started) / (60 * minutes)) < 1:
        optimizer.param_groups[0]["lr"] = RATE * (1 - progress)
        turns, returns = play(engine, encode, network)
        entropy_weight = np.interp(progress, (0, 1), MIRROR_ENTROPY if mirror_descent else ENTROPY)
        kl_weight = MIRROR_KL * mirror_descent
        entropy = learn(network, optimizer, turns, returns, entropy_weight, kl_weight)
        steps += int(returns.isfinite().sum())
        if int(10 * progress) > reported:
            reported = int(10 * progress)
            print(f"{progress:4.0%}  {steps:11,} decisions  entropy {entropy:.2f}")

    torch.set_flush_denormal(False)
    # An equilibrium mixes its moves, so that checkpoint samples.
    layers = [*network.trunk, network.policy]
    return pe.save_agent(out, layers, inputs=encode, sample=mirror_descent)


if __name__ == "__main__":
    typer.run(train)
