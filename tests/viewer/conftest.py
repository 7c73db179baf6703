import pytest

from support.display import x_server
from support.live import Live


@pytest.fixture(scope="module")
def display():
    with x_server():
        yield


@pytest.fixture
def run(display, tmp_path, monkeypatch):
    """Starts Python in the test's folder, and waits for it to print `until`, then for its window."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # stale bytecode must be possible
    started = []

    def start(*arguments, until=""):
        started.append(Live(tmp_path, *arguments))
        started[-1].until(lambda: until in started[-1].out)
        return started[-1].find_window()

    yield start
    for live in started:
        live.process.kill()
        live.process.wait()


@pytest.fixture
def show(run):
    return lambda *arguments: run("-m", "isoshade", "show", *arguments)


@pytest.fixture(scope="module")
def glfw(display):
    """For windows in this process. GLFW must leave the server before that stops."""
    import glfw

    glfw.terminate()
    yield glfw
    glfw.terminate()
