"""Text, pictures and narration of a game."""
