"""isoshade beside hand-written moderngl, zengl and wgpu: `python -m tests.benchmarks --help`.

`rows` lists what is measured, and the targets. Each file of `workloads` holds one kind of work: its
data, its numpy oracle, and its code for each library. `peers` holds what those share for one library.
`race` takes turns between the `contender` processes, in each of which a `worker` checks and times.
"""
