"""Makes each call on every device and on the model, and holds them to the same outcome."""

import numpy as np

import isoshade as iso
from trust.model import Refused, Thing


class Mirror:
    def __init__(self, backends, counts):
        self._backends, self.counts = backends, counts
        self.devices = Thing(real=[iso.open(name) for name in backends])
        self.things = []
        self.pending = []  # each read under way, with what it must give
        self._kept = []  # each array that was read, with what it must still hold

    def close(self):
        """Reads under way must survive it."""
        for device in self.devices.real:
            device.close()
        for thing in self.things:
            thing.usable = False
        self.collect(len(self.pending))
        for array, expected in self._kept:
            assert np.array_equal(array, expected), "an array changed after it was read"
        self._kept.clear()

    def reopen(self):
        self.close()
        self.devices = Thing(real=[iso.open(name) for name in self._backends])

    def call(self, owner, method, /, *arguments, modelled=lambda: None, needs=(), **keywords):
        """The devices' results, or None if the call is refused. `modelled` may raise `Refused`."""
        used = [owner, *_things_in([arguments, keywords])]
        if any(thing.real is None for thing in used):
            return None
        self.counts["calls"] += 1
        try:
            if not all(thing.usable for thing in (*used, *needs)):
                raise Refused
            modelled()
        except Refused:
            self.counts["refusals"] += 1
            self.refused(owner, method, *arguments, **keywords)
            return None
        return [self._call(number, owner, method, arguments, keywords) for number in self._numbers]

    def refused(self, owner, method, /, *arguments, **keywords):
        for number in self._numbers:
            try:
                self._call(number, owner, method, arguments, keywords)
            except iso.Error as error:
                assert "validation" not in str(error) and "GL_" not in str(error), error
            else:
                raise AssertionError(f"{self._backends[number]} took {method}{arguments!r} {keywords!r}")

    def keep(self, thing, real):
        if real:
            thing.real = real
            self.things.append(thing)
            return thing

    def read(self, thing, expected, wait, *arguments):
        results = self.call(thing, "read" if wait else "read_async", *arguments)
        if results and wait:
            self._check(results, expected)
        elif results:
            self.pending.append((results, expected))

    def collect(self, count, position=0):
        for _ in range(count):
            reads, expected = self.pending.pop(position)
            self._check([read.result() for read in reads], expected)

    @property
    def _numbers(self):
        return range(len(self._backends))

    def _call(self, number, owner, method, arguments, keywords):
        lent = []
        try:
            function = getattr(owner.real[number], method)
            return function(*_real(arguments, number, lent), **_real(keywords, number, lent))
        finally:
            for array in lent:  # a call must have taken what it needs
                array[...] = 9

    def _check(self, arrays, expected):
        self.counts["reads"] += 1
        for name, array in zip(self._backends, arrays, strict=True):
            np.testing.assert_array_equal(array, expected, err_msg=name, strict=True)
            self._kept.append((array, expected))


class Geometry(dict):
    """The arguments of an `iso.Geometry`."""


class Junk:
    def __init__(self, name, make):
        self.name, self.make = name, make

    def __repr__(self):
        return f"<{self.name}>"


def _real(value, number, lent):
    if isinstance(value, Thing):
        return value.real[number]
    if isinstance(value, Junk):
        return value.make()
    if isinstance(value, np.ndarray):
        lent.append(value.copy())
        return lent[-1]
    if isinstance(value, dict):
        items = {name: _real(each, number, lent) for name, each in value.items()}
        return iso.Geometry(**items) if isinstance(value, Geometry) else items
    return tuple(_real(each, number, lent) for each in value) if type(value) is tuple else value


def _things_in(value):
    if isinstance(value, dict | tuple | list):
        inner = value.values() if isinstance(value, dict) else value
        return [thing for each in inner for thing in _things_in(each)]
    return [value] if isinstance(value, Thing) else []
