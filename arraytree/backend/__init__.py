"""What differs between array libraries and machines: where arrays live, scatter operations, and threads."""
