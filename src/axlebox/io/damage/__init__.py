"""The check on a `Recording`: which stretches of which channels cannot be trusted. `finding` is the way in."""
