"""Whether a task is being stopped, and why."""

import queue
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from types import FrameType

from pacenote._core import clock
from pacenote._core.records.results import Criterion, failed_criterion
from pacenote._core.store import Store
from pacenote.errors import StoreError

_POLL_SECONDS = 0.4


class Control:
    def __init__(self) -> None:
        self.reason: Criterion | None = None
        """Set once the task must stop now. It fails the workloads that it cuts short."""
        self.soft = False
        """No further workload is to start."""
        self.signal = 0
        self.store_error: StoreError | None = None
        self.task = ""
        self.suspending: Callable[[], AbstractContextManager[None]] = nullcontext
        """Holds the workers still while this process is suspended."""
        self._wakers: set[Callable[[], None]] = set()

    def aborted(self) -> bool:
        return self.reason is not None

    def abort(self, detail: str, name: str = "aborted_manually") -> None:
        self.reason = self.reason or failed_criterion(name, detail)
        for wake in self._wakers.copy():
            wake()

    @contextmanager
    def waking(self, wake: Callable[[], None]) -> Iterator[None]:
        """Call ``wake`` on an abort, possibly from a signal handler."""
        self._wakers.add(wake)
        try:
            yield
        finally:
            self._wakers.remove(wake)

    @contextmanager
    def storing(self) -> Iterator[None]:
        """A store that fails stops the task, but must not stop its cleanup."""
        try:
            yield
        except StoreError as error:
            self.store_failed(error)

    def store_failed(self, error: StoreError) -> None:
        self.store_error = self.store_error or error
        self.abort(str(error), "something_went_wrong")

    def poll(self, store: Store) -> None:
        with suppress(StoreError):
            status = store.status(self.task)
            self.soft |= status == "soft_aborting"
            if status == "aborting":
                self.abort("The task was aborted with 'task abort'.")

    @contextmanager
    def watching(self, store: Store, on_abort: Callable[[str], None]) -> Iterator[None]:
        """Follow requests that other processes leave in the store."""
        done = threading.Event()

        def watch() -> None:
            while self.reason is None and not done.wait(_POLL_SECONDS):
                self.poll(store)
            if self.reason:
                on_abort(self.reason.detail)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    @contextmanager
    def catching_signals(self, on_second: Callable[[], None]) -> Iterator[None]:
        """Turn Ctrl-C, SIGTERM and a closed terminal into an abort, and pass Ctrl-Z on."""
        requests: queue.SimpleQueue[bool] = queue.SimpleQueue()

        def suspend() -> None:
            # Not in the handler, which may have interrupted the sending of another message.
            while requests.get():
                with self.suspending():
                    clock.suspend(lambda: signal.raise_signal(signal.SIGSTOP))

        def handle(number: int, frame: FrameType | None) -> None:
            # Supervisors repeat SIGTERM and shells repeat SIGHUP, without meaning "don't clean up".
            if self.signal and number == signal.SIGINT:
                on_second()
            self.signal = self.signal or number
            name = "Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name
            self.abort(f"The task was aborted by {name}.")

        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            numbers.append(signal.SIGHUP)
        on_main_thread = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, handle) for number in numbers if on_main_thread}
        if on_main_thread and signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
            threading.Thread(target=suspend, daemon=True).start()
            before[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, lambda *_: requests.put(True))
        try:
            yield
        finally:
            requests.put(False)
            for number, handler in before.items():
                signal.signal(number, handler)
