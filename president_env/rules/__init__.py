"""The game, each rule once, written in the operations of `ops.py`. Start reading at `turn.py`."""
