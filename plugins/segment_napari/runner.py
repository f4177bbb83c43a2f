"""Work off the GUI thread, of which only the newest ever lands."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Event
from typing import Any, NamedTuple

from napari.utils.notifications import notification_manager, show_error
from qtpy.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal

import segment

POLL_MS = 4


class Cancelled(Exception):
    """Ends a job that nobody waits for."""


class Progress(NamedTuple):
    """What a job is doing. A `total` of 0 means that it cannot say how far it is."""

    stage: str
    done: int = 0
    total: int = 0


@dataclass
class Job:
    """The worker's end of some work. It holds nothing of Qt's, so it may outlive the panel."""

    progress: Progress
    cancelled: Event = field(default_factory=Event)
    messages: SimpleQueue[tuple[str, Any]] = field(default_factory=SimpleQueue)

    def report(self, stage: str, done: int = 0, total: int = 0) -> None:
        self.progress = Progress(stage, done, total)

    def step(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Report, or stop here if the job has been cancelled."""
        if self.cancelled.is_set():
            raise Cancelled
        self.report(stage, done, total)

    def preview(self, value: Any) -> None:
        self.messages.put(("previewed", value))

    def run(self, work: Callable[["Job"], Any]) -> None:
        try:
            self.step(*self.progress)
            self.messages.put(("finished", work(self)))
        except Exception as error:
            self.messages.put(("failed", error))


class Runner(QObject):
    """Runs one job at a time; starting another cancels it. Signals come on the GUI thread."""

    previewed = Signal(object)
    finished = Signal(object)
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.job: Job | None = None
        self._thread = ThreadPoolExecutor(1, "segment-panel")
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._collect)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.cancel)  # Python waits for the thread at exit

    @property
    def busy(self) -> bool:
        return self.job is not None

    def start(self, stage: str, work: Callable[[Job], Any]) -> None:
        self.cancel()
        self.job = Job(Progress(stage))
        self._thread.submit(self.job.run, work)
        self._timer.start(POLL_MS)

    def prepare(self, steps: Iterator[None]) -> None:
        """Take `steps` unseen; a job that is started meanwhile waits for only one of them."""

        def step() -> None:
            next(steps)  # its StopIteration ends the chain
            self.prepare(steps)

        self._thread.submit(step)

    def cancel(self) -> None:
        if self.job:
            self.job.cancelled.set()
        self.job = None
        self._timer.stop()

    def _collect(self) -> None:
        if not self.job or self.job.messages.empty():
            return
        kind, value = self.job.messages.get()
        if kind != "previewed":
            self.cancel()
        if kind == "failed":
            notify_of(value)
        getattr(self, kind).emit(value)


def notify_of(error: Exception) -> None:
    """Show a mistake as one line, and only a fault of the program with its traceback."""
    if isinstance(error, segment.SegmentError):
        show_error(sentence(str(error)))
    elif isinstance(error, OSError) and error.strerror:
        show_error(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    elif isinstance(error, MemoryError):
        show_error("There is not enough memory. Save the image as a tiled TIFF, and open that.")
    else:
        notification_manager.receive_error(type(error), error, error.__traceback__)


def sentence(text: str) -> str:
    """Capitalise one of the library's messages, unless it starts with a file's name."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].isalpha() else text
