import sys
from importlib.metadata import distribution
from types import SimpleNamespace

import pytest

import isoshade as iso
from isoshade import plugins
from isoshade.backend import API_VERSION, Backend, CodeTarget, hookimpl
from isoshade.plugins import registry
from support.command_line import python, succeeds
from support.sample_scenes import clock


def cannot_open(*arguments):
    raise iso.BackendUnavailable("the toy has no battery: insert one")


TOY = Backend("toy", API_VERSION, cannot_open, cannot_open)
STAGE_NAME = CodeTarget("stage", API_VERSION, lambda module: module.stage)


def plugin(**hooks):
    """Each hook returns the given value, or calls it if it is a plain function."""

    def marked(value):
        return hookimpl(lambda: value() if type(value).__name__ == "function" else value)

    return SimpleNamespace(**{name: marked(value) for name, value in hooks.items()})


def messages(name):
    return [problem.message for problem in plugins.problems() if problem.plugin == name]


def test_the_built_ins_are_the_packages_own_entry_points():
    points = distribution("isoshade").entry_points.select(group="isoshade")
    assert {point.name: point.value for point in points} == registry.BUILT_IN


def test_the_built_ins_arrive_without_problems():
    assert {"vulkan", "gl"} <= plugins.backends().keys()
    assert {"spirv", "glsl"} <= plugins.code_targets().keys()
    assert {"spin", "rgb", "legacy"} <= plugins.scenes().keys()
    assert plugins.problems() == []


def test_an_added_plugin_lasts_as_long_as_its_block():
    offer = plugin(isoshade_backends=[TOY], isoshade_code_targets=[STAGE_NAME], isoshade_scenes=[clock])
    with pytest.raises(KeyError), plugins.added(offer):
        assert plugins.backend("toy").name == "toy"
        assert plugins.scene("clock") is clock
        assert iso.compile(iso.fullscreen, "stage") == "vertex"
        raise KeyError
    assert "toy" not in plugins.backends()
    assert "clock" not in plugins.scenes()


def test_a_hook_may_be_a_generator_and_is_called_once():
    calls = []

    def backends():
        calls.append(1)
        yield TOY

    with plugins.added(plugin(isoshade_backends=backends)):
        assert plugins.backend("toy") is plugins.backends()["toy"]
    assert calls == [1]


class TakesAnArgument:
    @hookimpl
    def isoshade_backends(self, register):
        register(TOY)


class ForgetsTheMarker:
    def isoshade_backends(self):
        return [TOY]


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (plugin(isoshade_backends=lambda: 1 / 0), "failed in isoshade_backends: ZeroDivisionError"),
        (plugin(isoshade_backends=lambda: sys.exit(3)), "failed in isoshade_backends: SystemExit: 3"),
        (plugin(isoshade_backends=42), "returned int from isoshade_backends, not a list of Backend"),
        (plugin(isoshade_backends="toy"), "returned str from isoshade_backends, not a list"),
        (plugin(isoshade_backends=TOY), "returned Backend from isoshade_backends, not a list"),
        (plugin(isoshade_backends=lambda: None), "returned nothing from isoshade_backends"),
        (plugin(isoshade_backends=[STAGE_NAME]), "listed CodeTarget in isoshade_backends, not Backend"),
        (plugin(isoshade_scenes=[print]), "in isoshade_scenes, not Scene"),
        (plugin(isoshade_backends=[TOY._replace(name=["toy"])]), "whose name is ['toy']"),
        (plugin(isoshade_backends=[TOY._replace(open=None)]), "cannot be called"),
        (plugin(isoshade_backends=[TOY._replace(rank="first")]), "the rank 'first'"),
        (plugin(isoshade_backends=[TOY._replace(windows=True)]), "bool for `windows`"),
        (plugin(isoshade_backends=[TOY._replace(api_version=99)]), "wrote 'toy' for API version 99"),
        (plugin(isoshade_code_targets=[STAGE_NAME._replace(api_version=0)]), "for API version 0"),
        (
            plugin(isoshade_backend=[TOY]),
            "unknown hook 'isoshade_backend': did you mean 'isoshade_backends'?",
        ),
        (plugin(isoshade_backends=[TOY._replace(name="gl")]), "a back end 'gl', a name that 'gl' has taken"),
        (TakesAnArgument(), "{'register'}"),
        (ForgetsTheMarker(), "without `@isoshade.backend.hookimpl`"),
        (object(), "has no hooks"),
    ],
)
def test_a_broken_plugin_is_named_and_stops_nothing_else(broken, message):
    before = dict(plugins.backends())
    sound = TOY._replace(name="sound")
    with plugins.added(broken, "broken"), plugins.added(plugin(isoshade_backends=[sound])):
        [problem] = plugins.problems()
        assert problem.plugin == "broken"
        assert message in problem.message
        assert plugins.backends() == before | {"sound": plugins.backend("sound")}
        assert "stage" not in plugins.code_targets()
        assert "spin" in plugins.scenes()


def test_the_sound_parts_of_a_plugin_are_kept():
    with plugins.added(plugin(isoshade_backends=[None, TOY], isoshade_scenes=lambda: 1 / 0), "half"):
        assert plugins.backend("toy").name == "toy"
        assert len(messages("half")) == 2


def test_an_unknown_name_suggests_the_nearest_and_mentions_problems():
    with (
        plugins.added(plugin(isoshade_backends=[TOY._replace(api_version=2)]), "future"),
        pytest.raises(iso.BackendUnavailable) as raised,
    ):
        iso.open("vulcan")
    assert str(raised.value) == (
        "there is no back end named 'vulcan': did you mean 'vulkan'?\n"
        "note: plugin 'future' wrote 'toy' for API version 2; this isoshade has 1"
    )


def test_backends_reports_what_works_what_does_not_and_why(backends):
    crashing = Backend("crashing", API_VERSION, list, lambda adapter: [][0])
    with plugins.added(plugin(isoshade_backends=[TOY, crashing, 7]), "toys"):
        report = succeeds("backends")
    assert all(f"{name}: works" in report for name in backends)
    assert "toy: unavailable\n  the toy has no battery: insert one\n" in report
    assert "crashing: unavailable\n  the crashing back end failed to open: IndexError" in report
    assert "problem: plugin 'toys' listed int in isoshade_backends" in report


def refuse(*arguments):
    raise iso.Error("no licence")


FAILING = [
    (lambda *_: 1 / 0, "ZeroDivisionError: division by zero"),
    (lambda *_: sys.exit(3), "SystemExit: 3"),
    (lambda *_: None, "it returned NoneType, not "),
]


@pytest.mark.parametrize(("function", "cause"), [*FAILING, (refuse, "no licence")])
def test_a_back_end_that_fails_to_open_is_unavailable_and_stops_nothing_else(monkeypatch, function, cause):
    monkeypatch.delenv("ISOSHADE_BACKEND", raising=False)
    with plugins.added(plugin(isoshade_backends=[Backend("toy", API_VERSION, function, function, rank=0)])):
        with pytest.raises(iso.BackendUnavailable, match=f"the toy back end failed to open: {cause}"):
            iso.open("toy")
        with pytest.raises(iso.BackendUnavailable, match=f"failed to list its devices: {cause}"):
            iso.open("toy", 0)
        for device in None, 0:
            with iso.open(device=device) as other:
                assert other.backend != "toy"


@pytest.mark.parametrize(("function", "cause"), FAILING)
def test_a_code_target_that_fails_is_named(function, cause):
    with (
        plugins.added(plugin(isoshade_code_targets=[STAGE_NAME._replace(emit=function)])),
        pytest.raises(iso.Error, match=f"the code target 'stage' failed: {cause}"),
    ):
        iso.compile(iso.fullscreen, "stage")


@pytest.fixture
def site(tmp_path):
    """A folder with installed plugins whose names come before the built-in ones."""
    info = tmp_path / "aaa-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: aaa\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[isoshade]\na = absent\nb = raising\nc = usurper\nd = no module!\n"
    )
    (tmp_path / "raising.py").write_text("raise RuntimeError('no licence server')")
    (tmp_path / "usurper.py").write_text(
        "from isoshade.backend import Backend, hookimpl\n"
        "@hookimpl\n"
        "def isoshade_backends():\n"
        "    return [Backend(name, 1, list, lambda adapter: 1 / 0) for name in ('gl', 'mine')]\n"
    )
    return str(tmp_path)


def test_each_entry_point_loads_on_its_own_and_built_ins_keep_their_names(site):
    result = python("-m", "isoshade", "backends", PYTHONPATH=site)
    assert result.returncode == 0, result.stderr
    assert "plugin 'a' failed to load: ModuleNotFoundError: No module named 'absent'" in result.stdout
    assert "plugin 'b' failed to load: RuntimeError: no licence server" in result.stdout
    assert "plugin 'c' offers a back end 'gl', a name that 'gl' has taken" in result.stdout
    assert "gl: works" in result.stdout
    assert "mine: unavailable" in result.stdout


def test_finding_a_built_in_imports_no_driver_scene_or_other_plugin(site):
    program = "import sys; from isoshade import plugins; plugins.backend('vulkan'); print(*sys.modules)"
    imported = set(python("-c", program, PYTHONPATH=site).stdout.split())
    assert "isoshade_vulkan" in imported
    assert not imported & {"usurper", "vulkan", "moderngl", "isoshade_gallery.spin", "importlib.metadata"}


def test_a_malformed_entry_point_does_not_stop_hot_reload(site):
    program = "from isoshade.viewer.reloading import Sources; Sources()"
    assert python("-c", program, PYTHONPATH=site).stderr == ""
