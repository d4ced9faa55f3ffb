"""Players that look ahead in sampled worlds."""

from president_env.pickling import released_names

__getattr__ = released_names(__name__, "SearchAgent")
