"""Step 3: from time stamps to a sample rate, and to the place of each row. `timeline` is the way in."""
