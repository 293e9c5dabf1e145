"""A fitted tree for people and for other programs."""
