"""Takes a function's calls, and either hands them to a tape or finds that a recent run made them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary, ref

from isoshade.api.buffer import Buffer
from isoshade.api.data.arrays import as_values
from isoshade.api.device import Device
from isoshade.api.images import Target, Texture
from isoshade.api.taping import CATCH_UP
from isoshade.gradients import memory
from isoshade.gradients.arguments import Argument, value_of
from isoshade.gradients.handlers import handle, seed_of
from isoshade.gradients.pool import GENERATIONS, one_for, pool_of
from isoshade.gradients.replays.commands import Commands, start_batch
from isoshade.gradients.replays.keys import Keys, NoKey
from isoshade.gradients.replays.reversal import Reversal
from isoshade.gradients.tape import Tape

Returned = Sequence[Buffer | Target | Texture]


class Claim:
    """Reserves a replay for one pullback, so that no later step overwrites the copies which that reads."""

    def __init__(self, reversal: Reversal) -> None:
        self.reversal = reversal

    def hold_images(self) -> None:
        """Those that the pullback reads in place, as the function left them."""
        device, pointers = self.reversal.device, self.reversal.image_pointers
        if device and pointers:
            start_batch(device.core)
            for pointer in pointers:
                pointer.hold_for(self, device.core)


@dataclass(eq=False)
class _ForwardReplay:
    commands: Commands
    inlets: list[memory.Inlet]  # for the arguments that the commands read
    buffers: list[Buffer]  # held, so that the pool lends them to nothing else
    reversal: Reversal
    claim: Callable[[], Claim | None]  # a weak reference, which gives None once the pullback is gone
    unused_for: int = 0


@dataclass(eq=False)
class _FunctionRun:
    """A run of a function. It has as many replays as there have been pullbacks of it at one time."""

    keys: list[object]  # of the arguments, of each call, and of what was returned
    copied: list[int]  # the numbers of the arguments that it reads
    replays: list[_ForwardReplay] = field(default_factory=list)
    unused_for: int = 0  # calls of `iso.vjp`

    def age(self) -> None:
        self.unused_for += 1
        for replay in self.replays:
            replay.unused_for += 1
        most = GENERATIONS + len(self.replays)  # a replay may have to wait for each of the others' turns
        self.replays = [each for each in self.replays if each.unused_for <= most or each.claim()]


class _RecentRuns:
    """Each is kept only while its first output lives, since it holds the device, which must be freed too."""

    def __init__(self) -> None:
        self._by_output: WeakKeyDictionary[object, list[_FunctionRun]] = WeakKeyDictionary()

    def add(self, run: _FunctionRun, output: Buffer | Target | Texture) -> None:
        # A function may make a texture anew on each step, as another way to sample the same image.
        owner = output.core.image if isinstance(output, Texture) else output.core
        self._by_output.setdefault(owner, []).append(run)

    def age(self) -> list[_FunctionRun]:
        """Forgets what the last few calls of `iso.vjp` did not use, and gives the runs that are left."""
        left = []
        for runs in self._by_output.values():
            for run in runs:
                run.age()
            runs[:] = [run for run in runs if run.unused_for <= GENERATIONS]
            left += runs
        return left


class Follower:
    """For one call of `iso.vjp`. `_keys` becomes None as soon as the run turns out not to be replayable."""

    def __init__(self, arguments: Sequence[Argument]) -> None:
        self.checks: list[Callable[[], None]] = []
        self._arguments = arguments
        self._tape: Tape | None = None
        self._keying = Keys(arguments)
        self._keys: list[object] | None = [[(each.shape, each.dtype) for each in arguments]]
        self._device: Device | None = None
        self._alike: list[_FunctionRun] = []  # the recent runs that made the same calls so far
        self._noted: list[tuple[str, list[Any], list[str]]] = []  # calls put off: name, values, keywords

    def take(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        if self._keys is not None and name != CATCH_UP:
            try:
                self._use(arguments[0] if isinstance(arguments[0], Device) else arguments[0].device)
                key, values = self._keying.of_call(name, arguments, keywords)
            except NoKey:
                self._keys = None
            else:
                if self._follow(self._keys, key):
                    self._noted.append((name, values, [*keywords]))
                    return None
        keys, self._keys = self._keys, None  # stays None if the call fails, so that it fails next time too
        tape = self.catch_up()
        if name == CATCH_UP:
            return None
        result = handle(tape, name, *arguments, **keywords)
        self._keys = keys
        return result

    def catch_up(self) -> Tape:
        """Makes the calls that were only noted."""
        if self._tape is None:
            self._tape = Tape(self._arguments, self.checks)
        noted, self._noted, self._alike = self._noted, [], []
        for name, values, keywords in noted:
            count = len(values) - len(keywords)
            handle(self._tape, name, *values[:count], **dict(zip(keywords, values[count:], strict=True)))
        return self._tape

    def finish(self, returned: Returned) -> Claim:
        """Comes after the function. Its calls have all taken effect when this returns."""
        keys, device = self._keys, self._device
        if keys is None or device is None:
            return Claim(self._reversal(returned))
        try:
            is_known = self._follow(keys, self._keying.of_items(returned)[0])
        except NoKey:
            return Claim(self._reversal(returned))
        if is_known:
            [run] = self._alike
            run.unused_for = 0
            return self._replay(device, run) or self._record(device, run, returned)
        reversal, tape = self._reversal(returned), self.catch_up()
        if tape.used_device is device and not tape.has_lent_an_argument and not self.checks:
            copied = [number for number, each in enumerate(self._arguments) if tape.has_copy_of(each)]
            one_for(device, _RecentRuns).add(_FunctionRun(keys, copied), returned[0])
        return Claim(reversal)

    def _use(self, device: Device) -> None:
        if self._device is None:
            device.core.guard.check()
            self._device = device
            assert self._keys is not None
            recent = one_for(device, _RecentRuns).age()
            self._alike = [run for run in recent if run.keys[0] == self._keys[0]]
        if device is not self._device or device.core.losses.reasons:
            raise NoKey

    def _follow(self, keys: list[object], key: object) -> bool:
        """Whether any recent run went on in the same way."""
        self._alike = [run for run in self._alike if run.keys[len(keys)] == key]
        keys.append(key)
        return bool(self._alike)

    def _reversal(self, returned: Returned) -> Reversal:
        tape = self.catch_up()
        tape.has_returned = True
        return Reversal(tape, self._arguments, [seed_of(tape, each) for each in returned])

    def _replay(self, device: Device, run: _FunctionRun) -> Claim | None:
        """Submits one of the run's replays in place of the noted calls. None if no replay is free."""
        start_batch(device.core)
        for replay in run.replays:
            if replay.claim() is None and replay.commands.renew():
                break
        else:
            run.replays = [each for each in run.replays if each.claim()]
            return None
        replay.reversal.renew()
        pool_of(device).age()
        claim = Claim(replay.reversal)
        replay.claim, replay.unused_for = ref(claim), 0
        for inlet, number in zip(replay.inlets, run.copied, strict=True):
            values = as_values(device.core.tensors, value_of(self._arguments[number]), "an input")
            inlet.fill(values, "an input")
        self._noted = []  # first, so that Ctrl-C cannot have the calls made twice
        replay.commands.submit()
        return claim

    def _record(self, device: Device, run: _FunctionRun, returned: Returned) -> Claim:
        """Makes the noted calls, and keeps their commands as a new replay of `run`."""
        tape = self._tape = Tape(self._arguments, self.checks)
        tape.use(device)
        with pool_of(device).noting_loans() as loans:
            copied = [self._arguments[number] for number in run.copied]
            inlets = [memory.Inlet(tape.kept(each), each.shape) for each in copied]
            commands = Commands(device)
            claim = Claim(self._reversal(returned))
        held = {number: buffer for number, loan in loans.items() if (buffer := loan()) is not None}
        if commands.finish(loans.keys() - held.keys()) and not tape.has_lent_an_argument:
            claim.reversal.replays = {}
            run.replays.append(_ForwardReplay(commands, inlets, [*held.values()], claim.reversal, ref(claim)))
        return claim
