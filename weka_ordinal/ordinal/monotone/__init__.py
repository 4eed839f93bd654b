"""MonotoneClassifier and its parts."""
