def describe_table(game, seer): pass
