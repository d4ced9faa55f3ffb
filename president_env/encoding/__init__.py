"""What a seat is given: observations, masks, history and notation. A released version is frozen."""
