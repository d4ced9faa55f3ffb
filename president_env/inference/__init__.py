"""Hidden cards: determinizations of a position, drawn uniformly or weighted by a policy."""
