"""Makes each call on every device and on the model, and holds them to the same outcome."""

from functools import partial

import numpy as np

import isoshade as iso
from trust.model import Each, Refused, RefusedForNumbers, Thing
from trust.tensors import Tensor, device_and_library, laid_out, values_in


class Mirror:
    """Any array in a call may reach the devices as a tensor, with any strides."""

    def __init__(self, backends, counts):
        self._backends, self.counts = backends, counts
        self.random = None
        self._open()
        self.things = []
        self.pending = []  # for each read under way, the functions that finish it, and what they must give
        self._kept = []  # each array that was read, with what it must still hold

    def _open(self):
        devices, self._libraries = zip(*map(device_and_library, self._backends), strict=True)
        self.devices = Thing(real=list(devices))

    def close(self):
        """Reads under way must survive it, and so must tensors."""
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
        self._open()

    def call(self, owner, method, /, *arguments, modelled=lambda: None, needs=(), **keywords):
        """The devices' results, or None if the call is refused. `modelled` may raise `Refused`.

        `method` is the name of one, or a function that takes the owner first.
        """
        used = [owner, *_things_in([arguments, keywords])]
        if any(thing.real is None for thing in used):
            return None
        self.counts["calls"] += 1
        try:
            if not all(thing.usable for thing in (*used, *needs)):
                raise Refused
            modelled()
        except Refused as refusal:
            self.counts["refusals"] += 1
            for number, device in enumerate(self.devices.real):
                if not (isinstance(refusal, RefusedForNumbers) and device.info.tensors):
                    self._check_refusal(number, owner, method, arguments, keywords)
            return None
        as_tensors = method != "clear"  # a colour is read on the host, which the pretend GPU forbids
        return [self._call(n, owner, method, arguments, keywords, as_tensors) for n in self._numbers]

    def refused(self, owner, method, /, *arguments, **keywords):
        for number in self._numbers:
            self._check_refusal(number, owner, method, arguments, keywords)

    def _check_refusal(self, number, owner, method, arguments, keywords):
        try:
            self._call(number, owner, method, arguments, keywords, False)
        except iso.Error as error:
            assert "validation" not in str(error) and "GL_" not in str(error), error
        else:
            raise AssertionError(f"{self._backends[number]} took {method}{arguments!r} {keywords!r}")

    def keep(self, thing, real):
        if real:
            thing.real = real
            self.things.append(thing)
            return thing

    def read(self, thing, expected, way, *level):
        """`way` is "now" or "later" for an array, "export" for a new tensor, or "fill" for the user's."""
        if way in ("export", "fill"):
            expected = expected.astype(expected.dtype.newbyteorder("="))

        def export(real, library):
            return library.from_dlpack(real)

        def fill(real, library):
            return real.read(*level, out=laid_out(self.random, library, np.full_like(expected, 9)))

        if way == "now":
            if arrays := self.call(thing, "read", *level):
                self.check(arrays, expected)
        elif way == "later":
            if reads := self.call(thing, "read_async", *level):
                self.pending.append(([read.result for read in reads], expected))
        elif tensors := self.call(thing, export if way == "export" else fill, Thing(real=self._libraries)):
            self.counts["tensors out"] += 1
            pairs = zip(self._libraries, tensors, strict=True)
            self.pending.append(([partial(values_in, *pair) for pair in pairs], expected))

    def collect(self, count, position=0):
        for _ in range(count):
            finishes, expected = self.pending.pop(position)
            self.check([finish() for finish in finishes], expected)

    def check(self, results, expected):
        """A device that has no part in it gives None."""
        self.counts["reads"] += 1
        for name, library, result in zip(self._backends, self._libraries, results, strict=True):
            if result is not None:
                array = values_in(library, result)
                np.testing.assert_array_equal(array, expected, err_msg=name, strict=True)
                self._kept.append((array, expected))

    @property
    def _numbers(self):
        return range(len(self._backends))

    def _call(self, number, owner, method, arguments, keywords, may_be_tensors):
        library, lent = self._libraries[number], []

        def lend(array):
            is_plain = array.dtype.isnative and not array.dtype.names
            if is_plain and may_be_tensors and self.random.random() < 0.3:
                self.counts["tensors in"] += 1
                lent.append(laid_out(self.random, library, array))
            else:
                lent.append(array.copy())
            return lent[-1]

        try:
            real = owner.real[number]
            function = getattr(real, method) if isinstance(method, str) else partial(method, real)
            return function(*_real(arguments, number, lend), **_real(keywords, number, lend))
        finally:
            for each in lent:  # a call must have taken what it needs
                if isinstance(each, Tensor):
                    library.fill(each, 9)
                else:
                    each[...] = 9


class Geometry(dict):
    """The arguments of an `iso.Geometry`."""


class Junk:
    def __init__(self, name, make):
        self.name, self.make = name, make

    def __repr__(self):
        return f"<{self.name}>"


def _real(value, number, lend):
    if isinstance(value, Thing):
        return value.real[number]
    if isinstance(value, Junk):
        return value.make()
    if isinstance(value, Each):
        return iso.each(_real(value.values, number, lend))
    if isinstance(value, np.ndarray):
        return lend(value)
    if isinstance(value, dict):
        items = {name: _real(each, number, lend) for name, each in value.items()}
        return iso.Geometry(**items) if isinstance(value, Geometry) else items
    return tuple(_real(each, number, lend) for each in value) if type(value) is tuple else value


def _things_in(value):
    if isinstance(value, Each):
        return _things_in(value.values)
    if isinstance(value, dict | tuple | list):
        inner = value.values() if isinstance(value, dict) else value
        return [thing for each in inner for thing in _things_in(each)]
    return [value] if isinstance(value, Thing) else []
