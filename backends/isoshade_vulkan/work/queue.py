"""The order of batches: the one being recorded, those in flight, and waiting for them."""

from collections import deque
from time import perf_counter

from isoshade_vulkan.device.api import DestructionStack, check, lib
from isoshade_vulkan.device.calls import Raw, raw
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.work.submission import Submission

# Past either of these limits, sending a batch waits for the oldest.
MOST_BATCHES = 16
MOST_STAGED_BYTES = 256 << 20

SLEEP_NANOSECONDS = 50_000_000  # Python sees Ctrl-C only between two sleeps
# Taking the GIL back can cost milliseconds, and waking from a sleep tens of microseconds. So a wait
# polls with the GIL until the first of these times, and without it until the second.
_HOLD_SECONDS, _POLL_SECONDS = 0.0005, 0.003
_NOT_READY = lib.VK_NOT_READY


class SubmissionQueue(DestructionStack):
    """Submissions have rising serial numbers, and finish in that order."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._device, self._calls = device, device.calls
        self.handle = device.queue(device.family)
        self._main = raw(self.handle)
        copy_family = device.traits.copy_family
        self._copier = None if copy_family is None else raw(device.queue(copy_family))
        self._poll = device.traits.poll
        self._serial = 0
        self._submissions: set[Submission] = set()
        self._spare: list[Submission] = []
        self._ready: Submission | None = None  # begun ahead of time, and still empty
        self._staged = 0
        self.submission: Submission | None = None  # the one being recorded
        self.in_flight: deque[Submission] = deque()
        self.finished = 0
        self.defer(self._destroy_submissions)

    def current(self) -> Submission:
        """The batch that the next command goes into."""
        submission = self.submission or self._begin()
        if submission.empty:
            # A finished batch needs no barrier: its fence and the next submit make its writes visible.
            submission.empty, submission.order.needs_full_barrier = False, bool(self.in_flight)
        return submission

    def _begin(self) -> Submission:
        if submission := self._ready:
            self._ready = None
            self.adopt(submission)
        else:
            submission = self._spare.pop() if self._spare else Submission(self._device)
            submission.pool = self._spare
            self.start(submission)
        return submission

    def start(self, submission: Submission) -> None:
        """Begins to record a batch, which is the queue's to destroy."""
        self._submissions.add(submission)
        try:
            submission.begin()
        except BaseException:
            self._discard(submission)
            raise
        self.adopt(submission)

    def set_aside(self) -> None:
        """Leaves the finished recording unsent, until it is adopted again."""
        self.submission = None

    def adopt(self, submission: Submission) -> None:
        """Makes a batch the next to be sent. An empty one that was already begun is kept for later."""
        self._serial += 1
        submission.serial, submission.finished_before = self._serial, self.finished
        self._ready, self.submission = self.submission or self._ready, submission

    def send(self, submission: Submission, info: Raw | None = None) -> None:
        """Submits the batch being recorded, perhaps by the caller's `VkSubmitInfo`."""
        submission.end()
        self.launch(submission, info)
        self._begin()  # the next one now, while the device is busy and the host would only wait

    def launch(self, submission: Submission, info: Raw | None = None) -> None:
        submit, fence = self._calls.submit, submission.next_fence
        if fence.is_used:  # the last launch was interrupted before it could reset that
            fence.reset()
        submission.sent = fence.is_used = True  # Ctrl-C during the call is raised straight after it
        if submission.host_copies:
            result = submit(self._main, 1, submission.hand_over_info, None)
        else:
            result = submit(self._main, 1, submission.submit_info if info is None else info, fence.raw)
        if result:
            submission.sent = False
            check(result, "submitting commands")
        if submission.host_copies:
            submission.record_host_copies()
            check(submit(self._copier, 1, submission.copy_info, fence.raw), "submitting copies")
        in_flight = self.in_flight
        self.submission, submission.fence, submission.next_fence = None, fence, submission.fence
        self._staged += submission.staged
        in_flight.append(submission)
        if submission.next_fence.is_used:
            submission.next_fence.reset()
        while len(in_flight) > 1 and (len(in_flight) > MOST_BATCHES or self._staged > MOST_STAGED_BYTES):
            self.finish(in_flight[0].serial)

    def finish(self, serial: int) -> None:
        """Waits for every batch up to `serial` and completes its reads. Ctrl-C loses nothing."""
        in_flight = self.in_flight
        while in_flight and (submission := in_flight[0]).serial <= serial:
            self._wait(submission)
            if submission.pending_reads:
                for deliver in submission.pending_reads:
                    deliver()
                submission.pending_reads.clear()
            self.finished = submission.serial
            self._staged -= submission.staged
            in_flight.popleft()
            while submission.staging_returns:
                submission.staging_returns.pop()()
            if submission.pool is None:
                self._discard(submission)
            else:
                submission.pool.append(submission)

    def retire(self, submission: Submission) -> None:
        """Destroys a batch as soon as it is not in flight."""
        submission.pool = None
        if submission not in self.in_flight:
            self._discard(submission)

    def abandon(self) -> None:
        """After a failure, drops the batch being recorded and leaves the device idle."""
        submission, self.submission = self.submission, None
        if submission is not None and not submission.sent:
            submission.order.restore_layouts()
        self._device.wait_idle()
        if submission is not None:
            self._discard(submission)
        self.finish(self._serial)  # these may have reads in the same staging memory
        while submission is not None and submission.staging_returns:
            submission.staging_returns.pop()()

    def _wait(self, submission: Submission) -> None:
        result, handles = _NOT_READY, submission.fence.handles
        if self._poll:
            status, device, fence = self._calls.fence_status, self._device.raw, submission.fence.raw
            start = perf_counter()
            while (result := status(device, fence)) == _NOT_READY and perf_counter() - start < _HOLD_SECONDS:
                pass
            while result == _NOT_READY and perf_counter() - start < _POLL_SECONDS:
                result = lib.vkGetFenceStatus(self._device.handle, handles[0])
        while result:
            check(result, "waiting for its work")
            result = lib.vkWaitForFences(self._device.handle, 1, handles, True, SLEEP_NANOSECONDS)

    def _discard(self, submission: Submission) -> None:
        self._submissions.discard(submission)
        submission.destroy()

    def _destroy_submissions(self) -> None:
        while self._submissions:
            self._submissions.pop().destroy()
