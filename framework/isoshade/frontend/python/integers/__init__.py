"""Python's ints grow where a device's wrap. This gives each int the bits that CPython's answer needs.

| File | Job |
|---|---|
| `widening` | The steps below, in order |
| `marks` | What the front end notes as it compiles |
| `graph`, `sources` | Where each int comes from, and where it goes |
| `ranges`, `bounds` | How large it can be |
| `residues` | Where `% m` can be taken early, to keep it small |
| `needs` | How many of its bits are used |
| `rewriting`, `formats`, `words` | An int that is both large and used is held in several words |
"""
