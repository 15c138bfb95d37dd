"""Algorithms run in the background, but only the main thread may touch the open project."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from qgis.PyQt.QtCore import QCoreApplication, QObject, Qt, QThread, pyqtSignal, pyqtSlot


class _Caller(QObject):
    """Lives in the main thread, and there calls each function that it is sent."""

    requested = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.moveToThread(QCoreApplication.instance().thread())
        self.requested.connect(self.call, Qt.ConnectionType.QueuedConnection)

    @pyqtSlot(object)
    def call(self, function: Callable[[], None]) -> None:
        function()


_CALLER = _Caller()


def in_main_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in the main thread, wait for it, and pass on its result or its error."""
    if QThread.currentThread() == _CALLER.thread():
        return function(*arguments)
    outcome: Future[Any] = Future()

    def call() -> None:
        try:
            outcome.set_result(function(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    _CALLER.requested.emit(call)
    return outcome.result()
