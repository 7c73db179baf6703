"""Verdicts, the command, and what the suite covers."""

import ast
import json
from typing import get_args

import pytest

import isoshade as iso
from isoshade import ir
from isoshade.backend import ALL_FORMATS, Capability, FormatUse, Limits
from isoshade.conformance import Case, cases, check_backend, run_case
from isoshade.raster.driver import RasterDriver
from support.command_line import isoshade, refusal, succeeds
from support.project import ROOT
from support.spoilt_backend import spoilt


def declaring(**fields):
    return spoilt(info=lambda info: info._replace(**fields))


def failing(error):
    def create_pipeline(spec):
        raise error

    return spoilt(create_pipeline=create_pipeline)


def test_a_back_end_of_plain_triangles_conforms_and_the_rest_is_refused_by_name():
    drawn = {name: frozenset({"draw"}) for name in ("rgba8", "rgba32f", "rgba32i", "rgba32u")}
    with declaring(capabilities=frozenset(), formats=drawn, limits=Limits()):
        report = check_backend("spoilt")
    assert [result for result in report.results if result.verdict == "failed"] == []
    assert report.conforms
    assert {r.capability for r in report.results if r.verdict == "passed"} == {"core", "formats:draw"}
    assert all(r.lacks in r.reason for r in report.results if r.verdict == "not declared")


@pytest.mark.parametrize("lacking", get_args(Capability))
def test_one_capability_left_out_is_named_by_all_its_cases(lacking):
    chosen = [case for case in cases() if case.capability == lacking]
    with declaring(capabilities=frozenset(get_args(Capability)) - {lacking}):
        results = check_backend("spoilt", chosen=chosen).results
    assert {(result.verdict, result.lacks) for result in results} == {("not declared", lacking)}


def test_what_is_not_declared_must_be_refused():
    with declaring(capabilities=frozenset()), iso.open("spoilt") as device:
        result = run_case(Case("idle", "compute", lambda device: None), device)
    assert (result.verdict, result.reason) == ("failed", "it is not declared, yet was not refused")


def test_a_driver_may_not_refuse_what_it_declares():
    with failing(iso.Unsupported("no pipelines today")):
        [result] = check_backend("spoilt", chosen=cases("y_points_down")).results
    assert result.verdict == "failed"
    assert "no pipelines today" in result.reason


def test_a_drivers_exception_shows_where_it_was_raised_and_stops_no_other_case():
    with failing(KeyError("strip")):
        first, second = check_backend("spoilt", chosen=cases("y_points_down", "starts_as_zeros_with")).results
    assert (first.verdict, second.verdict) == ("failed", "passed")
    assert "in create_pipeline" in first.reason
    assert first.reason.endswith("KeyError: 'strip'")


def test_the_command_reports_by_capability():
    patterns = "y_points_down", "geometry.points", "geometry.lines", "depth.lines"
    with declaring(capabilities=frozenset({"lines"})):
        lines = succeeds("conformance", "--backend", "spoilt", *patterns).splitlines()
    assert lines[1:] == [
        "core    1 passed",
        "lines   4 passed",
        "points  2 not declared (points)",
        "5 passed, 2 not declared (points)",
    ]


def test_a_failure_exits_with_1_and_says_what_is_wrong():
    arguments = "conformance", "--backend", "spoilt", "wind_counter_clockwise"
    with spoilt(create_pipeline=lambda spec: spec._replace(cull=spec.cull and "back")):
        text, data = isoshade(*arguments, "-v"), isoshade(*arguments, "--json")
    assert (text.exit_code, data.exit_code) == (1, 1)
    name = "conventions.front_faces_wind_counter_clockwise[front]"
    reason = "1 for front and 2 for back: 64 of 64 values are wrong; [0, 0] is 1.0, not 0"
    assert f"core  2 passed, 1 failed\n    FAILED {name}\n        {reason}\n" in text.stdout
    assert text.stderr.splitlines()[-1] == name
    report = json.loads(data.stdout)
    assert (report["backend"], report["conforms"]) == ("spoilt", False)
    assert report["results"][-1] == {
        "case": name,
        "capability": "core",
        "verdict": "failed",
        "reason": reason,
        "lacks": None,
    }


def test_a_run_in_which_nothing_passes_is_a_failure():
    with declaring(formats={}):
        assert isoshade("conformance", "--backend", "spoilt", "blending.").exit_code == 1


def test_bad_arguments_are_explained():
    assert refusal("conformance", "texturs") == "no case matches 'texturs'; did you mean 'textures'?"
    assert "no back end named 'metal'" in refusal("conformance", "--backend", "metal")


def test_the_suite_reaches_all_of_the_lowered_ir_and_every_format_and_use(monkeypatch):
    nodes, builtins = set(), set()

    def note(program):
        for module in program.modules:
            builtins.update(variable.builtin for variable in module.variables)
            nodes.update(ir.walk(*module.entry.body, calls=True))
        return program

    with spoilt(create_kernel=note, create_pipeline=lambda spec: spec._replace(program=note(spec.program))):
        assert check_backend("spoilt").conforms

    # Only a driver with `batches`, as the kernel rasteriser has, is asked for the picture's number.
    create = RasterDriver.create_pipeline
    monkeypatch.setattr(
        RasterDriver,
        "create_pipeline",
        lambda self, spec: create(self, spec._replace(program=note(spec.program))),
    )
    assert check_backend("numpy", chosen=cases("both_stages_know_the_picture"), raster="kernels").conforms

    def seen(kind, field):
        return {getattr(node, field) for node in nodes if isinstance(node, kind)}

    assert set(map(type, nodes)) == {*get_args(ir.Expression), *get_args(ir.Statement)} - {ir.Length}
    assert seen(ir.Operation, "name") == set(ir.PRIMITIVES)
    lowered_away = {"blends", "stretch"}
    assert seen(ir.TextureRead, "method") == set(get_args(ir.TextureMethod)) - lowered_away
    assert seen(ir.Atomic, "kind") == set(get_args(ir.AtomicKind))
    assert seen(ir.Jump, "kind") == {"break", "continue", "discard"}
    derived = {ir.Builtin.GLOBAL_ID, ir.Builtin.LOCAL_INDEX, ir.Builtin.GROUP_COUNT}
    assert builtins - {None} == set(ir.Builtin) - derived
    with iso.open("numpy") as device:
        declared = {(ALL_FORMATS[name], use) for name, uses in device.info.formats.items() for use in uses}
    assert {use for _, use in declared} == set(get_args(FormatUse))
    assert declared <= {case.subject for case in cases()}
    assert len({case.name for case in cases()}) == len(cases())


def test_the_suite_imports_only_what_is_public():
    sources = (ROOT / "framework/isoshade/conformance").rglob("*.py")
    nodes = [node for source in sources for node in ast.walk(ast.parse(source.read_text()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    parts = {module.split(".")[1] for module in modules if module.startswith("isoshade.")}
    assert parts == {"backend", "conformance", "errors", "ir"}
    private = [node for node in nodes if isinstance(node, ast.Attribute) and node.attr.startswith("_")]
    assert {node.attr for node in private if ast.unparse(node.value) != "self"} <= {
        "_replace",
        "_asdict",
        "__name__",
        "__module__",
    }
