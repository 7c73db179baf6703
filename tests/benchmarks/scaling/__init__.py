"""Whether ten times the work takes ten times the time and memory: `python -m tests.benchmarks.scaling`.

`features` makes a scene of each feature, and `interfaces` has the ways to play one. `rows` pairs them up,
and `worker` plays one pair, at one size, in a process of its own.
"""
