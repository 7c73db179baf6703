"""One file for each kind of work. A job computes its data lazily, in the process that runs it."""
