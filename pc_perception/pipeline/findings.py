"""What a run over many clouds has to tell its user."""

import logging
from collections import Counter

from pc_perception.pipeline.frame import Frame
from pc_perception.pipeline.levelling import UNTURNED

_logger = logging.getLogger(__name__)


class Findings:
    """Counts how clouds were levelled, and logs each kind of doubt once."""

    def __init__(self) -> None:
        self.levelled_by: Counter[str] = Counter()
        self.doubts: dict[str, str] = {}

    def note(self, frame: Frame, where: object) -> Frame:
        """Take a frame of the input that `where` names, and hand it on."""
        self.levelled_by[str(frame.up)] += 1
        for doubt in frame.doubts:
            if doubt.kind not in self.doubts:
                self.doubts[doubt.kind] = doubt.text
                _logger.warning("%s: %s", where, doubt.text)
        return frame

    @property
    def levelling(self) -> str:
        """One line."""
        names = {UNTURNED: f"{UNTURNED}, as z is taken to be up"}
        counts = self.levelled_by.most_common()
        sources = [
            names.get(source, source) + (f" ({count})" if len(counts) > 1 else "")
            for source, count in counts
        ]
        return f"levelled by: {'; '.join(sources)}"
