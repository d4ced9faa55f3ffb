"""The outlook: a position of version 2 and its moves, described by what they are likely to bring.

A card is judged against the unseen cards, and a play by the seats that could still answer it. No
suit is named and seats that have gone out are left out, so what is learnt in one position holds in
many. The modules are portable code (see `rules/ops.py`), and checkpoints depend on every number
that they make.
"""
