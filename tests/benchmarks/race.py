"""One row: every contender checks its results, then they take turns to be timed."""

from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from .contender import Failure
from .job import Skip
from .peers import HAND_WRITTEN, library_of


class Timing(NamedTuple):
    variant: str
    rounds: list[float]  # the median seconds of each

    @property
    def seconds(self):
        return median(self.rounds)


class Ratio(NamedTuple):
    """How many times as fast as a peer: the median, least and greatest of the rounds."""

    peer: str
    median: float
    low: float
    high: float


@dataclass
class Outcome:
    timings: dict[bool, dict[str, Timing]]  # without and with a consumer, by contender
    failures: dict[str, str] = field(default_factory=dict)
    skips: dict[str, str] = field(default_factory=dict)

    def ratio(self, name, consumer=False, peer=None):
        """Against that peer, or else the fastest. None if either was not timed."""
        timings = self.timings[consumer]
        peers = [each for each in ([peer] if peer else HAND_WRITTEN) if each in timings]
        if name not in timings or not peers:
            return None
        peer = min(peers, key=lambda each: timings[each].seconds)
        pairs = zip(timings[peer].rounds, timings[name].rounds, strict=True)
        ratios = [theirs / ours for theirs, ours in pairs]
        return Ratio(peer, median(ratios), min(ratios), max(ratios))


def takes_part(name, job, goals, asked_for):
    if not hasattr(job, f"on_{library_of(name)}"):
        return False
    if name == "numpy" and name not in asked_for:  # most rows would take it minutes
        return any(goal.backend == name for goal in goals)
    return name in HAND_WRITTEN or job.backends is None or name in job.backends


class Race:
    def __init__(self, contenders, job, patience=1):
        self.running = list(contenders)
        self.job = job
        self.patience = patience
        self.outcome = Outcome({consumer: {} for consumer in ([False, True] if job.consumed else [False])})

    def run(self, rounds, seconds):
        job, timings = self.job, self.outcome.timings
        for contender in list(self.running):
            self._attempt(contender, contender.revive)
        self._together(lambda name: ("prepare", job))
        for consumer, timed in timings.items():
            for name, variant in self._in_turn(lambda name, c=consumer: ("choose", c, seconds)):
                timed[name] = Timing(variant, [])
        for _ in range(rounds):
            for consumer, timed in timings.items():
                turns = self._in_turn(lambda name, c=consumer: ("time", timings[c][name].variant, c, seconds))
                for name, time in turns:
                    timed[name].rounds.append(time)
            self.running = self.running[1:] + self.running[:1]
        if not job.self_timed:  # those check every result
            self._together(lambda name: ("verify", {timed[name].variant for timed in timings.values()}))
        self._together(lambda name: ("tidy",))
        return self.outcome

    def _in_turn(self, request):
        for contender in list(self.running):
            contender.send(*request(contender.name))
            answer = self._attempt(contender, contender.receive, self.patience)
            if contender in self.running:
                yield contender.name, answer

    def _together(self, request):
        """For what is not timed."""
        if self.job.alone:
            list(self._in_turn(request))
            return
        for contender in self.running:
            contender.send(*request(contender.name))
        for contender in list(self.running):
            self._attempt(contender, contender.receive, self.patience)

    def _attempt(self, contender, action, *arguments):
        try:
            return action(*arguments)
        except (Failure, Skip) as reason:
            notes = self.outcome.skips if isinstance(reason, Skip) else self.outcome.failures
            notes[contender.name] = str(reason)
            self.running.remove(contender)
            for timed in self.outcome.timings.values():
                timed.pop(contender.name, None)
            return None
