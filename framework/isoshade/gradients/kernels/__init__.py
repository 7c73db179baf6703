"""The gradient of a kernel's run.

The *adjoint* of a kernel is another kernel, in which each invocation runs forwards and then backwards. A
store takes the adjoint of its place, and a read adds to its place's. A buffer that the run changes cannot
be read again, so the run itself is made by a third kernel, which logs what it reads from such buffers.

| File | Job |
|---|---|
| `accesses` | A kernel as one block, with a statement for each read and store |
| `words` | The words that an access touches, and the hidden inputs of the kernels made here |
| `sums` | Adds floats from many invocations, with a result that does not depend on their order |
| `tiles` | Adds up what neighbouring pixels give to one word, before that is summed |
| `spool` | Keeps the amounts of a sum's first pass for its second |
| `log` | The values that a run read from the buffers that it changes |
| `marks` | Which invocation touched each word, to find races |
| `recording` | The kernel that makes the run, and fills the log and the marks |
| `adjoint` | The adjoint kernel |
"""
