"""Runs programs on back ends, many in one kernel, and compares them with CPython."""

import linecache
from collections import Counter
from typing import NamedTuple

import numpy as np

import isoshade as iso
from fuzz import judge, library
from fuzz.library import Point
from fuzz.programs import Program
from isoshade import Storage, ir, ivec4, uint, vec4
from support.python_judge import define

# Why a well-typed program may be refused. Any other refusal is a finding.
_OUT_OF_RANGE = ("does not fit in",)
_SHARED = ("would also change", "defined outside the shader", "may be replaced while")


@iso.struct
class Row:
    program: int
    a: int
    b: int
    x: float
    y: float
    u: uint


class Finding(NamedTuple):
    kind: str
    detail: str
    program: Program

    def __str__(self):
        return f"{self.kind}: {self.detail}\n{self.program.text}"


class _Entry(NamedTuple):
    program: Program
    function: object
    answers: dict


def _compile(entries):
    functions = tuple(entry.function for entry in entries)

    def chosen(row, cells, points, at):
        for number, function in enumerate(functions):
            if row.program == number:
                return function(row.a, row.b, row.x, row.y, row.u, cells, points, at)
        return ivec4(0), vec4(0)

    @iso.compute
    def batch(
        id: iso.GlobalId,
        rows: Storage[Row],
        cells: Storage[int],
        points: Storage[Point],
        wholes: Storage[ivec4],
        reals: Storage[vec4],
    ) -> None:
        wholes[id.x], reals[id.x] = chosen(iso.copy(rows[id.x]), cells, points, id.x)

    return ir.Prebuilt(batch.to_ir())  # so that the front end runs once for all the back ends


def _run(device, shader, rows):
    """For each row, the numbers that `judge.answers` lists."""
    count = len(rows)
    arrays = {
        "cells": np.array([cell for row in rows for cell in judge.first_cells(row[1:])], np.int32),
        "points": np.array(
            [point for row in rows for point in judge.first_points(row[1:])], iso.dtype(Point)
        ),
        "wholes": np.zeros((count, 4), np.int32),
        "reals": np.zeros((count, 4), np.float32),
    }
    buffers = {name: device.buffer(array) for name, array in arrays.items()}
    kernel = device.kernel(shader)
    kernel.run(count, rows=np.array(rows, iso.dtype(Row)), **buffers)
    cells, points, wholes, reals = (buffer.read() for buffer in buffers.values())
    for resource in (kernel, *buffers.values()):
        resource.release()
    fields = np.column_stack([points[name] for name in points.dtype.names])
    return np.hstack([part.reshape(count, -1).astype(float) for part in (wholes, reals, cells, fields)])


class Trial:
    def __init__(self, devices):
        self.devices = devices
        self.counts = Counter()
        self.refused = []

    def findings(self, programs):
        entries, found = [], []
        for number, program in enumerate(programs):
            self.counts["generated"] += 1
            if not (answers := judge.answers(program)):
                continue
            names = define(program.text, f"program_{number}.py", **vars(library))
            entry = _Entry(program, names["program"], answers)
            self.counts[program.style] += 1
            if program.style == "sharing":  # a refusal is likely enough to be worth learning of early
                try:
                    _compile([entry])
                except Exception as error:
                    found += self._stopped(entry, error)
                    continue
            entries.append(entry)
        found += self._together(entries) if entries else []
        for number in range(len(programs)):
            linecache.cache.pop(f"program_{number}.py", None)
        return found

    def _stopped(self, entry, error):
        reasons = _OUT_OF_RANGE + _SHARED * (entry.program.style == "sharing")
        if isinstance(error, iso.ShaderError) and any(reason in error.message for reason in reasons):
            self.counts[f"{entry.program.style} refused"] += 1
            self.refused.append(entry.program)
            return []
        kind = "refused" if isinstance(error, iso.Error) else "crashed"
        return [Finding(kind, f"{type(error).__name__}: {error}", entry.program)]

    def _together(self, entries):
        owners = [(entry, row) for entry in entries for row in entry.answers]
        rows = [(number, *row) for number, entry in enumerate(entries) for row in entry.answers]
        try:
            shader = _compile(entries)
            results = [_run(device, shader, rows) for device in self.devices]
        except Exception as error:
            if len(entries) == 1:
                return self._stopped(entries[0], error)
            half = len(entries) // 2
            return self._together(entries[:half]) + self._together(entries[half:])
        self.counts.update(compared=len(entries), rows=len(rows))
        found = {}
        for device, lines in zip(self.devices, results, strict=True):
            for (entry, row), line in zip(owners, lines, strict=True):
                if not np.array_equal(line, right := entry.answers[row]):
                    detail = f"{row} gave\n{line.tolist()}, but CPython gives\n{right.tolist()}"
                    finding = Finding(f"wrong on {device.backend}", detail, entry.program)
                    found.setdefault(entry.program.text, finding)
        return list(found.values())
