"""Class labels from any container, as the estimators and the metrics both read them."""

from arraytree.columns.classes import Labels, read_labels

__all__ = ["Labels", "read_labels"]
