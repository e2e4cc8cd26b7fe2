"""Reads the few ROS 2 messages that we take as bytes, because building them in Python is slow."""

import struct
from typing import Literal

from pc_perception.errors import CloudError

_PREAMBLE_BYTES = 4


class CdrReader:
    """A cursor over one message. Its type's name is for errors."""

    def __init__(self, data: bytes | memoryview, type_name: str) -> None:
        self._data = data
        self._type_name = type_name
        self._offset = _PREAMBLE_BYTES
        self.byte_order: Literal["<", ">"] = "<" if data[1:2] == b"\x01" else ">"

    def numbers(self, code: str, count: int = 1) -> tuple[float, ...]:
        """That many values of a `struct` format code."""
        size = struct.calcsize(code)
        self._offset += -(self._offset - _PREAMBLE_BYTES) % size
        return struct.unpack(f"{self.byte_order}{count}{code}", self.take(size * count))

    def integer(self, code: str = "I") -> int:
        """One value of a `struct` format code."""
        return int(self.numbers(code)[0])

    def text(self) -> str:
        """A string, without its closing zero."""
        return str(self.take(self.integer())[:-1], "utf-8", "replace")

    def header(self) -> tuple[int, str]:
        """A std_msgs/Header's stamp in nanoseconds, and its frame."""
        seconds, nanoseconds = self.numbers("i", 2)
        return int(seconds * 10**9 + nanoseconds), self.text()

    def take(self, size: int) -> bytes | memoryview:
        """The next bytes."""
        start = self._offset
        self._offset += size
        if self._offset > len(self._data):
            raise CloudError(f"the message is not a whole {self._type_name}")
        return self._data[start : self._offset]
