"""Players that follow written advice: `random`, `greedy` and `tips`."""

from president_env.pickling import released_names

__getattr__ = released_names(__name__, "TipsAgent")
