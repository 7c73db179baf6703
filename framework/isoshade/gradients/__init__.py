"""Gradients through whole kernels and draws: `iso.vjp`, and `iso.differentiable` on top of it.

The function runs once, and a tape keeps a step for each of its calls that depends on an argument. The
pullback runs those steps in reverse. An *adjoint* is a flat buffer with a float for each word of a value.

| File | Job |
|---|---|
| `pool`, `memory` | Pooled buffers, and sums and copies of them |
| `in_place` | Buffers that only point to a tensor or an image |
| `arguments` | The opaque values that the function sees, and the forms in which they come and go |
| `adjoints` | The adjoints of one pullback, and the routes by which an input's adjoint reaches them |
| `tape` | What depends on an argument, copies of earlier values, and the steps |
| `kernels/` | The kernels that record and reverse a kernel |
| `draws/` | The steps for the calls on images |
| `runs` | The step for a kernel's run |
| `handlers` | What each call does while it is taped |
| `replays/` | Submits the commands of an earlier run again, if the function makes the same calls |
| `results` | Outputs and gradients as the caller receives them |
| `pullbacks` | `iso.vjp` |
| `autograd` | `iso.differentiable` |
"""
