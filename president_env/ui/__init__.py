"""Text, pictures and the browser table. They show the engine, and hold no rule."""
