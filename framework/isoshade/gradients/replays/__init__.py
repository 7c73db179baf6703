"""An optimiser makes the same calls on every step, so a later step submits the commands of an earlier one.

The function always runs. While its calls are those of a recent run, they are only noted. If they all are,
the arguments are copied into the buffers that the earlier commands read, and those are submitted again.
At the first call that differs, or that needs the earlier ones to have happened, the noted calls are made.

| File | Job |
|---|---|
| `keys` | All that a call's commands depend on, as a value to compare |
| `commands` | Records the commands of some work, and knows when they can be submitted again |
| `reversal` | Runs the steps of a tape backwards, or submits their commands again |
| `following` | Compares a function's calls with recent runs, and keeps those |
"""
