"""The check on a `Recording`: which of its stretches cannot be trusted. `finding` is the way in."""
