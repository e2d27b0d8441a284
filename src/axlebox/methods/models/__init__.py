"""Step 4, applying and storing a classifier. Nothing here imports scikit-learn."""
