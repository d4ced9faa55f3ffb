"""Where moves name suits, for agents that think in sets: the table's actions as theirs."""

from president_env.rules.moves import column, move_table

_PLAIN = {move: action for action, move in enumerate(move_table(suits=False))}
# By action: the same move at a table without suits, or -1 if there is none.
WITHOUT_SUITS = column(lambda move: _PLAIN.get(move._replace(suits=0, wild=0), -1))
