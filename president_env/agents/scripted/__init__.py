"""Players that follow written advice: `random`, `greedy` and `tips`."""
