"""Real and virtual boards: building for them, finding them and talking to them."""
