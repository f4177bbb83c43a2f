"""One line that says what is shown, or what is being done, with a way to stop it."""

import html
from collections.abc import Callable

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QLabel, QProgressBar, QSizePolicy, QStackedWidget

from segment_napari.runner import Runner
from segment_napari.widgets.forms import button, row

TICK_MS = 150  # work that is over sooner does not flash a bar


class Status(QStackedWidget):
    def __init__(self, runner: Runner, cancel: Callable[[], object]) -> None:
        super().__init__()
        self._runner = runner
        self.text = QLabel(textFormat=Qt.TextFormat.PlainText)
        self.stage = QLabel(textFormat=Qt.TextFormat.PlainText)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setMaximumHeight(10)
        self.cancel = button("Cancel", "Stop this work", cancel)
        self.addWidget(self.text)
        self.addWidget(row(self.stage, self.bar, self.cancel, grow=1))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._timer = QTimer(self, interval=TICK_MS)
        self._timer.timeout.connect(self._tick)

    def display(self, text: str) -> None:
        """Show `text`, or the runner's progress for as long as it is busy."""
        self.text.setText(text)
        self.setToolTip(f"<p>{html.escape(text)}</p>")
        if not self._runner.busy:
            self._tick()
        elif not self._timer.isActive() or not self.currentIndex():
            self._timer.start()

    def _tick(self) -> None:
        self.setCurrentIndex(self._runner.busy)
        if not self._runner.job:
            self._timer.stop()
            return
        stage, done, total = self._runner.job.progress
        self.stage.setText(f"{stage} {done} of {total}" if total > 1 else stage)
        self.bar.setRange(0, total if total > 1 else 0)
        self.bar.setValue(done)
