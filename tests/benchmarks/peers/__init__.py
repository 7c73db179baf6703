"""One module for each library. Each imports little, as the start-up row times its import."""

from importlib import import_module

HAND_WRITTEN = ("moderngl", "zengl", "wgpu", "glslang", "nvdiffrast", "pyrender")


def library_of(name):
    """Any other name is one of isoshade's back ends."""
    return name if name in HAND_WRITTEN else "isoshade"


def open_peer(name):
    return import_module(f"{__name__}.{library_of(name)}_peer").Peer(name)
