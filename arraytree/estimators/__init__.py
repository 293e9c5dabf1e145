"""The estimators. Each names its policies; `base` runs the stages."""
