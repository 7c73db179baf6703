"""Tells the user's files from those that are installed."""

import os
import re
import sys
import sysconfig
from importlib.metadata import entry_points
from pathlib import Path

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


class Ownership:
    def __init__(self) -> None:
        # These may be checked out anywhere, but a device that is open cannot have its code replaced.
        self._framework = {
            "isoshade",
            # Not `point.module`, which raises for a plugin whose entry point is malformed.
            *(re.split("[.: ]", point.value)[0] for point in entry_points(group="isoshade")),
        }
        self._installed_folders: dict[str, bool] = {}

    def owns(self, file: str, module: str = "") -> bool:
        if module.partition(".")[0] in self._framework:
            return False
        folder = os.path.dirname(file)
        if folder not in self._installed_folders:
            self._installed_folders[folder] = _is_installed(Path(folder).absolute())
        return not self._installed_folders[folder]


def _is_installed(folder: Path) -> bool:
    if _PACKAGE_FOLDERS.intersection(folder.parts) or folder.is_relative_to(sysconfig.get_path("stdlib")):
        return True
    # `pip install --target`, Nix and the like put packages anywhere, but always beside their metadata.
    roots = {os.path.abspath(entry) for entry in sys.path}
    root = next((each for each in (folder, *folder.parents) if str(each) in roots), None)
    return root is not None and any(root.glob("*.dist-info"))
