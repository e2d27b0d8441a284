"""Step 3, from a dataset to a classifier, and its score on windows held out."""
