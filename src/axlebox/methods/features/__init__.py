"""Step 1, from a recording to the features of each window. Nothing here is learnt."""
