# shellcheck shell=bash
# Shared by the scripts beside this one. Each step does nothing if it has been done.

set -euo pipefail
cd -P "$(dirname "${BASH_SOURCE[0]}")/.."

# Without cached bytecode, each of the many processes that the tests start would compile the package again.
unset PYTHONDONTWRITEBYTECODE

DRIVER_PACKAGES=(mesa-vulkan-drivers libvulkan1 libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri)
# Playwright brings a Node.js of its own, which needs libatomic1.
TEST_PACKAGES=(vulkan-validationlayers spirv-tools spirv-headers glslang-tools xvfb xdotool git chromium libatomic1)
venv=.venv

fail() {
    echo "error: $*" >&2
    exit 1
}

install_system_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "note: not Debian or Ubuntu, so these or their equivalents must be installed already: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if (($(id -u) != 0)); then
        command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    # One unreachable source fails the update, though the packages may well come from another.
    "${as_root[@]}" apt-get update -q || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${missing[@]}"
}

# Prints the name of a Python that is new enough and can make a virtual environment.
find_python() {
    local python
    for python in ${PYTHON:+"$PYTHON"} python3 /usr/bin/python3 python3.13 python3.12 python3.11; do
        if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

make_venv() {
    if ! find_python >/dev/null; then
        install_system_packages python3 python3-venv ca-certificates
        # Ubuntu 22.04's own Python is 3.10.
        find_python >/dev/null || install_system_packages python3.11 python3.11-venv || true
    fi
    local python
    python=$(find_python) || fail "isoshade needs Python 3.11 or later: set PYTHON to one"
    "$python" -m venv --clear "$venv"
}

# One that was copied or moved here has programs that still run from its old place.
venv_works() {
    "$venv/bin/python" -c 'import pip' 2>/dev/null && grep -qsF "$PWD/$venv/" "$venv/bin/pip"
}

# Installs the folder $1 in $venv, unless its pyproject.toml matches the stamp named $2. $3 may name an extra.
install_editable() {
    if ! cmp -s "$1/pyproject.toml" "$venv/$2.toml"; then
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$1${3:+[$3]}"
        cp "$1/pyproject.toml" "$venv/$2.toml"
    fi
}

# Installs this checkout in $venv, and puts that first on the PATH. $1 is empty or names an extra.
install_project() {
    venv_works || make_venv
    install_editable . "isoshade-${1:-plain}" "${1:-}"
    export PATH="$PWD/$venv/bin:$PATH"
}

install_for_tests() {
    install_system_packages "${DRIVER_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
    install_project "test${EXTRAS:+,$EXTRAS}"
    install_editable tests/isoshade-wgpu isoshade-wgpu
}

run_tests() {
    pytest --numprocesses auto --maxprocesses 8 --dist worksteal "$@"
}

# Prints, for pip, the oldest version that pyproject.toml allows of each dependency.
oldest_versions() {
    grep -oE '"[a-z][a-z0-9-]*>=[0-9.]+' pyproject.toml | sed 's/"//; s/>=/==/' | sort -u
}

# Makes the folder $1 from conda-forge, unless that has been done. Other arguments go to micromamba.
install_from_conda() {
    [[ ! -f $1/installed ]] || return 0
    command -v micromamba >/dev/null || fail "install micromamba, which fetches ${*:2}"
    micromamba create --yes --quiet --prefix "$PWD/$1" --override-channels --channel conda-forge "${@:2}"
    touch "$1/installed"
}

# Prints what isoshade and its tests need at least, with the extras that are named.
requirements() {
    "$(find_python)" -c '
import sys, tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
extras = [each for name in sys.argv[1:] for each in project["optional-dependencies"][name]]
print(*project["dependencies"], *extras, "pytest", "hypothesis", sep="\n")' "$@"
}

# Unpacks a wheel of this checkout in the folder $1, for a Python that is not this machine's, with the
# requirements in $2. Other arguments go to `pip download`, and name the platform.
install_for_other_platform() {
    local site=$1 wanted=$2 wheels wheel
    venv_works || make_venv
    local pip=("$venv/bin/python" -m pip --quiet --disable-pip-version-check)
    wheels=$(mktemp -d)
    if ! cmp -s - "$site/requirements.txt" <<<"$wanted"; then
        # `pip install --target` would hold each package's Requires-Python against this machine's Python.
        "${pip[@]}" download --dest "$wheels" --only-binary=:all: --requirement /dev/stdin "${@:3}" <<<"$wanted"
        rm -rf "$site"
    fi
    "${pip[@]}" wheel --no-deps --wheel-dir "$wheels" .
    rm -rf "$site"/isoshade*
    for wheel in "$wheels"/*.whl; do
        "$venv/bin/python" -m zipfile --extract "$wheel" "$site"
    done
    rm -r "$wheels"
    echo "$wanted" >"$site/requirements.txt"
}

# Starts this script again, with its arguments, under an X server of its own.
restart_under_xvfb() {
    [[ -z ${UNDER_XVFB:-} ]] || return 0
    install_system_packages xvfb xauth
    UNDER_XVFB=1 exec xvfb-run --auto-servernum --server-args "-screen 0 1280x800x24" "scripts/${0##*/}" "$@"
}
