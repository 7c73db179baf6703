"""The state of a compilation: kinds, values, scopes, and the function being built."""
