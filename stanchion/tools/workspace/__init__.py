"""A conversation's files, and the scripts that work on them."""
