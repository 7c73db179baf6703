"""The GPU's memory that a step of fitting takes: `python -m tests.benchmarks.memory [ROW ...]`.

Each library runs alone in a new process, so nothing else may use the GPU meanwhile. The figure is how far the
GPU's free memory has fallen after many steps. So it counts PyTorch's cache, the goal, the loss, and what a
library allocates for itself, which PyTorch's own peak leaves out.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from .peers import library_of, open_peer
from .rows import ROWS

PEERS = "nvdiffrast", "cuda"


def measure(row, name):
    """In MiB: all that it took, PyTorch's share of that, and the most that PyTorch's tensors held."""
    import torch

    job = next(each.job for each in ROWS if each.name == row)
    square = torch.ones(8, 8, device="cuda")
    float((square @ square).sum())  # so that neither the context nor cuBLAS counts
    free, reserved = torch.cuda.mem_get_info()[0], torch.cuda.memory_reserved()
    [steps] = getattr(job, f"on_{library_of(name)}")(open_peer(name)).values()
    least = free
    for _ in range(3):
        job.check(0, steps(0).arrays)
        least = min(least, torch.cuda.mem_get_info()[0])
    sizes = free - least, torch.cuda.memory_reserved() - reserved, torch.cuda.max_memory_allocated()
    return [size >> 20 for size in sizes]


def main(rows):
    print("| Row | Library | MiB | Of which PyTorch's | PyTorch's peak | Share of nvdiffrast's |")
    print("|---|---|---|---|---|---|")
    for row in rows or ["gradients-views"]:
        totals = []
        for name in PEERS:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                total, reserved, peak = process.submit(measure, row, name).result()
            totals.append(total)
            print(f"| `{row}` | {name} | {total:,} | {reserved:,} | {peak:,} | {total / totals[0]:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1:])
