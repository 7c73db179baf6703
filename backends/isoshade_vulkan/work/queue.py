"""The order of batches: the one being recorded, those in flight, and waiting for them."""

from collections import deque
from time import perf_counter

from isoshade_vulkan.device.api import Owner, check, lib
from isoshade_vulkan.device.calls import Raw, raw
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.work.batch import Batch

# Past either, sending a batch waits for the oldest.
MOST_BATCHES = 16
MOST_STAGED_BYTES = 256 << 20

SLEEP_NANOSECONDS = 50_000_000  # Python sees Ctrl-C only between two sleeps
# Taking the GIL back can cost milliseconds, and waking from a sleep tens of microseconds. So a wait
# polls with the GIL until the first of these times, and without it until the second.
_HOLD_SECONDS, _POLL_SECONDS = 0.0005, 0.003
_NOT_READY = lib.VK_NOT_READY


class Queue(Owner):
    """Batches have rising serial numbers, and finish in that order."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._device, self._calls = device, device.calls
        self.handle = device.queue(device.family)
        self._main = raw(self.handle)
        copy_family = device.traits.copy_family
        self._copier = None if copy_family is None else raw(device.queue(copy_family))
        self._poll = device.traits.poll
        self._serial = 0
        self._batches: set[Batch] = set()
        self._spare: list[Batch] = []
        self._ready: Batch | None = None  # begun, and put aside while still empty
        self._staged = 0
        self.batch: Batch | None = None  # the one being recorded
        self.in_flight: deque[Batch] = deque()
        self.finished = 0
        self.defer(self._destroy_batches)

    def current(self) -> Batch:
        """The batch that the next command goes into."""
        batch = self.batch or self._begin()
        if batch.empty:
            # A finished batch needs no barrier: its fence and the next submit make its writes visible.
            batch.empty, batch.order.needs_full_barrier = False, bool(self.in_flight)
        return batch

    def _begin(self) -> Batch:
        if batch := self._ready:
            self._ready = None
            self.adopt(batch)
        else:
            batch = self._spare.pop() if self._spare else Batch(self._device)
            batch.pool = self._spare
            self.start(batch)
        return batch

    def start(self, batch: Batch) -> None:
        """Begins to record a batch, which is the queue's to destroy."""
        self._batches.add(batch)
        try:
            batch.begin()
        except BaseException:
            self._discard(batch)
            raise
        self.adopt(batch)

    def adopt(self, batch: Batch) -> None:
        """Makes a batch the next to be sent."""
        self._serial += 1
        batch.serial, batch.settled = self._serial, self.finished
        self._ready, self.batch = self.batch or self._ready, batch

    def send(self, batch: Batch, info: Raw | None = None) -> None:
        """Submits the batch being recorded, perhaps by the caller's `VkSubmitInfo`."""
        batch.end()
        self.launch(batch, info)
        self._begin()  # the next one now, while the device is busy and the host would only wait

    def launch(self, batch: Batch, info: Raw | None = None) -> None:
        submit = self._calls.submit
        batch.sent = True  # Ctrl-C during the call is raised straight after it
        if batch.host_copies:
            result = submit(self._main, 1, batch.hand_over_info, None)
        else:
            result = submit(self._main, 1, batch.submit_info if info is None else info, batch.fence)
        if result:
            batch.sent = False
            check(result, "submitting commands")
        if batch.host_copies:
            batch.record_host_copies()
            check(submit(self._copier, 1, batch.copy_info, batch.fence), "submitting copies")
        in_flight = self.in_flight
        self.batch = None
        self._staged += batch.staged
        in_flight.append(batch)
        while len(in_flight) > 1 and (len(in_flight) > MOST_BATCHES or self._staged > MOST_STAGED_BYTES):
            self.finish(in_flight[0].serial)

    def finish(self, serial: int) -> None:
        """Waits for every batch up to `serial` and completes its reads. Ctrl-C loses nothing."""
        in_flight = self.in_flight
        while in_flight and (batch := in_flight[0]).serial <= serial:
            self._wait(batch)
            if batch.deliveries:
                for deliver in batch.deliveries:
                    deliver()
                batch.deliveries.clear()
            self.finished = batch.serial
            self._staged -= batch.staged
            in_flight.popleft()
            while batch.loans:
                batch.loans.pop()()
            if batch.pool is None:
                self._discard(batch)
            else:
                batch.pool.append(batch)

    def retire(self, batch: Batch) -> None:
        """Destroys a batch as soon as it is not in flight."""
        batch.pool = None
        if batch not in self.in_flight:
            self._discard(batch)

    def abandon(self) -> None:
        """After a failure, drops the batch being recorded and leaves the device idle."""
        batch, self.batch = self.batch, None
        if batch is not None and not batch.sent:
            batch.order.restore_layouts()
        self._device.settle()
        if batch is not None:
            self._discard(batch)
        self.finish(self._serial)  # these may have reads in the same staging memory
        while batch is not None and batch.loans:
            batch.loans.pop()()

    def _wait(self, batch: Batch) -> None:
        result = _NOT_READY
        if self._poll:
            status, device, fence = self._calls.fence_status, self._device.raw, batch.fence
            start = perf_counter()
            while (result := status(device, fence)) == _NOT_READY and perf_counter() - start < _HOLD_SECONDS:
                pass
            while result == _NOT_READY and perf_counter() - start < _POLL_SECONDS:
                result = lib.vkGetFenceStatus(self._device.handle, batch.fences[0])
        while result:
            check(result, "waiting for its work")
            result = lib.vkWaitForFences(self._device.handle, 1, batch.fences, True, SLEEP_NANOSECONDS)

    def _discard(self, batch: Batch) -> None:
        self._batches.discard(batch)
        batch.destroy()

    def _destroy_batches(self) -> None:
        while self._batches:
            self._batches.pop().destroy()
