"""The terminal game, the browser table, replays and advice."""
