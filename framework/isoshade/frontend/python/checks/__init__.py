"""Rules that are checked on the finished IR of a function."""
