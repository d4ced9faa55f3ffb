"""What runs the rules over a batch. No rule of the game is here, and no input is checked."""
