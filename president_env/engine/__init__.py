"""Rules, state, legal moves and observations, on numpy and no RL library."""
