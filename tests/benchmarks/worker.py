"""Runs in a contender's process: sets a job up, checks its results, and times it."""

import gc
import math
import traceback
from collections import deque
from importlib.metadata import version
from itertools import cycle, islice
from statistics import median
from time import perf_counter

import numpy as np

from .job import Skip, WrongResult
from .peers import library_of, open_peer

TRIAL = 200  # the most results of a stream that a trial times together


def consume(arrays):
    """Reads every byte once. A view of mapped memory has not yet paid for that."""
    for array in arrays:
        np.bitwise_or.reduce(np.frombuffer(array, "u4" if array.nbytes % 8 else "u8"))


class Variant:
    """One way to do a job, as an endless supply of results."""

    def __init__(self, job, function):
        self.job = job
        self.results = function(cycle(job.inputs)) if job.stream else map(function, cycle(job.inputs))
        self.held = []
        self.position = 0
        self.last_step = 0.0

    def take(self, count):
        self.position += count
        results = islice(self.results, count)
        if self.job.kept:
            self.held += results
            return self.held[-count:]
        return results

    def verify(self):
        first, start = self.position, perf_counter()
        results = self.take(max(self.job.lead_in, len(self.job.inputs)))
        for index, result in enumerate(results, first):
            self.job.check(index, result.arrays if self.job.self_timed else result)
        self.last_step = self.last_step or perf_counter() - start

    def step(self, consumer, longest):
        """The seconds for one result."""
        count = min(self.job.stream or 1, longest)
        start = perf_counter()
        for result in self.take(count):
            if consumer:
                consume(result)
        self.last_step = perf_counter() - start
        if self.job.self_timed:
            self.job.check(self.position - 1, result.arrays)
            return result.seconds
        return self.last_step / count

    def time(self, consumer, seconds, longest=math.inf):
        """The median over at least one step, after warming what the other contenders have left cold."""
        if self.job.stream or self.last_step < seconds:
            deque(self.take(self.job.lead_in), 0)  # a loop's variable would keep a whole batch alive
        stop = perf_counter() + seconds
        samples = [self.step(consumer, longest)]
        while perf_counter() < stop and not self.job.kept:
            samples.append(self.step(consumer, longest))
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
            if not name.endswith(("view", "into") if job.kept else "kept")
        }
        self.verify(list(self.variants))

    def verify(self, names):
        for name in names:
            try:
                self.variants[name].verify()
            except WrongResult as error:
                raise WrongResult(f"{name}: {error}") from None

    def choose(self, consumer, seconds):
        """The fastest variant, by a trial that is no part of the figures. A lone one is warmed by it too."""
        finalists = sorted(self.variants, key=lambda name: self.variants[name].time(consumer, 0, TRIAL))[:3]
        return min(finalists, key=lambda name: self.variants[name].time(consumer, seconds / 2, TRIAL))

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
