"""Step 2, from labelled recordings to a dataset of windows, and its folds."""
