"""Runs in a contender's process: sets a job up, checks its results, and times it."""

import gc
import traceback
from importlib.metadata import version
from itertools import cycle, islice
from statistics import median
from time import perf_counter

import numpy as np

from .job import Skip, WrongResult
from .peers import library_of, open_peer

# More than any stream draws ahead, so that what was drawn while the clock stood is never counted.
LEAD_IN = 24


def reuses_memory(variant):
    return variant.endswith(("view", "into"))


def consume(arrays):
    """Reads every byte once. A view of mapped memory has not yet paid for that."""
    for array in arrays:
        np.bitwise_or.reduce(np.frombuffer(array, "u4" if array.nbytes % 8 else "u8"))


class Variant:
    """One way to do a job, as an endless supply of results."""

    def __init__(self, job, function):
        self.job = job
        self.results = function(cycle(job.inputs)) if job.stream else map(function, cycle(job.inputs))
        self.position = 0
        self.last_step = 0.0

    def take(self, count):
        self.position += count
        return islice(self.results, count)

    def verify(self):
        first, start = self.position, perf_counter()
        results = self.take(LEAD_IN if self.job.stream else len(self.job.inputs))
        for index, result in enumerate(list(results) if self.job.kept else results, first):
            self.job.check(index, result.arrays if self.job.self_timed else result)
        self.last_step = self.last_step or perf_counter() - start

    def step(self, consumer):
        """The seconds for one result."""
        count = self.job.stream or 1
        results = self.take(count)
        start = perf_counter()
        for result in list(results) if self.job.kept else results:
            if consumer:
                consume(result)
        self.last_step = perf_counter() - start
        if self.job.self_timed:
            self.job.check(self.position - 1, result.arrays)
            return result.seconds
        return self.last_step / count

    def time(self, consumer, seconds):
        """The median over at least one step, after warming what the other contenders have left cold."""
        if self.job.stream or self.last_step < seconds:
            for _ in self.take(LEAD_IN if self.job.stream else 1):
                pass
        stop = perf_counter() + seconds
        samples = [self.step(consumer)]
        while perf_counter() < stop:
            samples.append(self.step(consumer))
        return median(samples)


class Worker:
    """Its public methods are the requests that a `Contender` can make."""

    def open(self, name):
        self.peer = peer = open_peer(name)
        release = f"{peer.distribution} {version(peer.distribution)} on " if peer.distribution else ""
        return release + peer.driver, peer.hardware

    def prepare(self, job):
        functions = getattr(job, f"on_{library_of(self.peer.name)}")(self.peer)
        self.variants = {
            name: Variant(job, function)
            for name, function in functions.items()
            if not (job.kept and reuses_memory(name))
        }
        self.verify(list(self.variants))

    def verify(self, names):
        for name in names:
            try:
                self.variants[name].verify()
            except WrongResult as error:
                raise WrongResult(f"{name}: {error}") from None

    def choose(self, consumer, seconds):
        """The fastest variant, by a trial that is no part of the figures."""
        if len(self.variants) == 1:
            return next(iter(self.variants))
        trials = [(self.time(name, consumer, seconds / 4), name) for name in self.variants]
        finalists = [name for _, name in sorted(trials)[:2]]
        return min(finalists, key=lambda name: self.time(name, consumer, seconds / 2))

    def time(self, name, consumer, seconds):
        return self.variants[name].time(consumer, seconds)

    def tidy(self):
        self.variants = {}
        gc.collect()
        self.peer.tidy()


def serve(connection):
    worker = Worker()
    for method, arguments in iter(connection.recv, None):
        try:
            connection.send(("done", getattr(worker, method)(*arguments)))
        except Skip as reason:
            connection.send(("skipped", str(reason)))
        except Exception as error:
            if method != "open" and not isinstance(error, WrongResult):
                traceback.print_exc()
            connection.send(("failed", f"{type(error).__name__}: {error}"))
