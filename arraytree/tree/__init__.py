"""The fitted tree, and the walk of rows down it."""
