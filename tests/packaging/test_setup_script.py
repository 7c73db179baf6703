"""The set-up script's use of apt, seen through stand-ins for the system's programs."""

import shutil
import subprocess

import pytest

from support.project import ROOT

pytestmark = pytest.mark.needs("posix")


@pytest.fixture
def install(tmp_path):
    def run(*packages, user, sudo=True):
        programs = {
            "dpkg-query": "case $3 in present) echo installed;; removed) echo config-files;; esac",
            "id": f"echo {user}",
            "apt-get": 'echo "apt-get $*"',
            **({"sudo": 'printf "sudo "; "$@"'} if sudo else {}),
        }
        for name, body in programs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        for name in "dirname", "env":
            (tmp_path / name).symlink_to(shutil.which(name))
        script = 'source "$0"; install_system_packages "$@"'
        command = [shutil.which("bash"), "-c", script, ROOT / "scripts/setup.sh", *packages]
        done = subprocess.run(command, env={"PATH": tmp_path}, capture_output=True, text=True)
        return done.returncode, (done.stdout + done.stderr).splitlines()

    return run


def test_nothing_runs_when_nothing_is_missing(install):
    assert install("present", user=1000) == (0, [])


@pytest.mark.parametrize(("user", "prefix"), [(0, ""), (1000, "sudo ")])
def test_only_what_is_missing_is_installed_and_only_others_than_root_use_sudo(install, user, prefix):
    assert install("present", "removed", "absent", user=user) == (
        0,
        [f"{prefix}apt-get update -q", f"{prefix}apt-get install -qy --no-install-recommends removed absent"],
    )


def test_with_no_sudo_it_says_what_to_run(install):
    assert install("absent", user=1000, sudo=False) == (1, ["error: as root, run: apt-get install absent"])
