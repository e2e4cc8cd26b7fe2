"""The one thread that runs inference."""

import threading
from collections.abc import Callable, Hashable


class Worker:
    """Holds only each input's newest job, so delay cannot build up, and serves inputs in turn."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, Callable[[], None]] = {}
        self._changed = threading.Condition()
        self._stopping = False
        self.failure: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="inference", daemon=True)
        self._thread.start()

    def offer(self, source: Hashable, job: Callable[[], None]) -> bool:
        """Queue a job. If it replaces one, it keeps that one's place and True is returned."""
        with self._changed:
            replaced = source in self._jobs
            self._jobs[source] = job
            self._changed.notify()
        return replaced

    def stop(self) -> list[Hashable]:
        """Let the running job finish, and return the sources whose jobs never ran."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()
        return list(self._jobs)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._stopping)
                if self._stopping:
                    return
                job = self._jobs.pop(next(iter(self._jobs)))
            try:
                job()
            except BaseException as error:
                self.failure = error
                return
            del job
