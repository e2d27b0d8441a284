"""A wheel's angle through time, from the vibration that repeats with each turn."""
