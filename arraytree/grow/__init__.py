"""The one grower behind every estimator, and the making of a `Tree` from what it found."""
