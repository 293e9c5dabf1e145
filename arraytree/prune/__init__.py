"""From a grown tree to a smaller one."""
