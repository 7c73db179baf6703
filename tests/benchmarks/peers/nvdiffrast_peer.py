"""nvdiffrast, on PyTorch. It is built from its own source, and is no dependency of any extra."""

import nvdiffrast.torch
import torch


class Peer:
    distribution = "nvdiffrast"
    hardware = True

    def __init__(self, name):
        self.name = name
        self.dr = nvdiffrast.torch
        self.context = self.dr.RasterizeCudaContext()
        self.driver = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"

    def tidy(self):
        torch.cuda.empty_cache()
