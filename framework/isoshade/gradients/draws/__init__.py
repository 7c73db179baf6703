"""Gradients through draws, and through the other calls on images.

A draw that is taped also notes which primitive each pixel shows. Given that, the picture is a smooth function
of the draw's inputs: a vertex kernel and then a shading kernel, whose adjoints are those of any kernels.
Two more find the edges between primitives, and add what those contribute as they move.

| File | Job |
|---|---|
| `texels` | An image's texels in a flat buffer, which is also the layout of its adjoint |
| `textures` | Turns a shader's textures into such buffers |
| `stages` | A pipeline's stages, as functions that a kernel can call |
| `inputs` | The copies of a draw's inputs that those functions read |
| `numbering` | The pipeline and the target that also note each pixel's primitive |
| `outputs` | The images that a draw writes |
| `fragments` | The lists of the fragments that a draw blends |
| `kernels/` | The draw as kernels, in the shader language |
| `backward` | Compiles and runs their adjoints |
| `passes` | The draws to a target since it was cleared, which hide each other |
| `samples` | The plain targets that stand for the samples of a multisampled one |
| `writes` | The steps for writing to a texture, and for its mipmaps |
| `movement` | Which floats of its vertices vary with the active inputs |
| `drawing`, `calls` | What each call does while it is taped |
"""

from isoshade.gradients.draws.calls import HANDLERS, seed_image

__all__ = ["HANDLERS", "seed_image"]
