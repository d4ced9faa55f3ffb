"""A plain network to start from, with about 150,000 weights at Daihinmin.

president train --self-play --rules daihinmin --network train/plain_network.py:Plain --out runs/mine
"""

from torch import nn


class Plain(nn.Module):
    def __init__(self, sizes, width=96):
        super().__init__()
        self.position = nn.Sequential(nn.Linear(sizes.observation, width), nn.ReLU())
        self.context = nn.Linear(width, width)
        self.move = nn.Linear(sizes.move, width)
        self.score = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )
        self.value = nn.Linear(width, 1)

    def forward(self, observations, moves):  # (N, D) and (N, K, F)
        position = self.position(observations.log1p())  # a few entries are counts of up to 127
        logits = self.score(self.context(position)[:, None] + self.move(moves))
        return logits[..., 0], self.value(position)[:, 0]  # (N, K) and (N,)
