"""Turns a lowered kernel into LLVM's textual IR, for any `Machine`.

Several invocations, a gang, run side by side in the lanes of vectors, and a mask says which lanes are
on. What is the same in every lane that is on stays a scalar, and branches on it are real branches.
A GPU is the case of one lane, where that holds for everything.
"""
