"""From a table to attribute lists, and from one level's lists and cases to the next's."""
