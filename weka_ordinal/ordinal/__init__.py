"""Ordinal learners, as scikit-learn estimators."""
