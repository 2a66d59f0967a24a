"""From file bytes to a probability: all that a stored model needs."""
