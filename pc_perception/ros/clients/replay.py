"""Sends timed clouds through a node, and pairs each answer with the cloud that it answers."""

import hashlib
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.pointcloud2 import decode, stamp_ns
from pc_perception.errors import CloudError
from pc_perception.ros.clients.client import Client

_LAST_ANSWER_S = 3.0
_SAMPLED_POINTS = 256


@dataclass(frozen=True)
class Answer:
    """`index` counts the clouds sent. `delay_ms` runs from publishing to receiving."""

    index: int
    message: Any
    delay_ms: float


class Replay:
    """A publisher on a node's input, and a subscription to its labelled output."""

    def __init__(
        self, client: Client, input_topic: str, output_topic: str, **connect: float
    ) -> None:
        self._client, self._publisher = client, client.publisher(input_topic)
        self._pending: dict[tuple[int, bytes], deque[tuple[int, float]]] = defaultdict(deque)
        self._answers: deque[Answer] = deque()
        self.sent, self._answered = 0, -1
        client.listen(output_topic, self._take)
        client.connect(self._publisher, **connect)

    def run(self, timed: Iterable[tuple[float, Any]]) -> Iterator[Answer]:
        """Publish each message at its time in seconds. Slow work between answers delays that."""
        origin = None
        for seconds, message in timed:
            origin = time.perf_counter() - seconds if origin is None else origin
            while self._client.wait(origin + seconds - time.perf_counter(), lambda: self._answers):
                yield self._answers.popleft()
            self._pending[_key(message)].append((self.sent, time.perf_counter()))
            self._publisher.publish(message)
            self.sent += 1
        while self._answered < self.sent - 1 or self._answers:
            if not self._client.wait(_LAST_ANSWER_S, lambda: self._answers):
                break
            yield self._answers.popleft()

    def status(self) -> dict[str, Any]:
        """The node's next diagnostics for this input."""
        return self._client.fresh_status(self._publisher.topic_name)

    def _take(self, message: Any) -> None:
        now = time.perf_counter()
        key = _key(message)
        waiting = self._pending.get(key, deque())
        while waiting:
            index, sent = waiting.popleft()
            if index > self._answered:
                self._answered = index
                self._answers.append(Answer(index, message, 1e3 * (now - sent)))
                break
        if not waiting:
            self._pending.pop(key, None)


def _key(message: Any) -> tuple[int, bytes]:
    """What a cloud and its answer share. Some drivers give every cloud the same stamp."""
    try:
        xyz = xyz_of(decode(message))
    except CloudError:
        return stamp_ns(message), b""
    sample = xyz[:: len(xyz) // _SAMPLED_POINTS + 1].astype(float)
    return stamp_ns(message), hashlib.sha256(str(len(xyz)).encode() + sample.tobytes()).digest()
