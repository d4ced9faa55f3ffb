"""The PettingZoo, Gymnasium and SB3 faces of the engine. They hold no rule of the game."""
