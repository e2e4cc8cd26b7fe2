"""Says which of a source's label ids stand for no class, before any time is spent on training."""

import logging

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.cloud.fields import NO_FIELD
from pc_perception.errors import ConfigError
from pc_perception.training.sources import Corpus

_SCANS = 24
_NAMED_IDS = 12
_NO_LABEL = (-1, INVALID_LABEL)
# One or two strange ids may be the user's way to say "ignore". More are another data set's.
_MOST_STRANGE_IDS = 2
_MOST_IGNORED_SHARE = 0.5
_logger = logging.getLogger(__name__)


def check_labels(corpus: Corpus) -> None:
    """Raises for a source whose labels cannot be meant, and logs the count of those ignored."""
    for index, source in enumerate(corpus.sources):
        if source.path and source.label_field != NO_FIELD:
            _check(corpus, index, corpus.some_ids(index, _SCANS))


def _check(corpus: Corpus, index: int, ids: Array) -> None:
    source = corpus.sources[index]
    values, counts = np.unique(ids, return_counts=True)
    is_used = corpus.class_maps[index].class_sets(values, corpus.classes) != 0
    is_strange = ~is_used & ~np.isin(values, _NO_LABEL)
    share = counts[is_strange].sum() / max(len(ids), 1)
    commonest = values[is_strange][np.argsort(-counts[is_strange])].tolist()
    listed = ", ".join(map(str, commonest[:_NAMED_IDS])) + ", ..." * (len(commonest) > _NAMED_IDS)
    name = source.map or source.path
    found = f"{counts[is_strange].sum():,} points ({share:.1%}) have ids that stand for no class"
    found += f": {listed}" * bool(listed)
    if not (is_used.any() or source.unlabelled or source.teacher):
        raise ConfigError(f"{name} has no labelled points; {found}. Check its `class_map`")
    if not source.class_map and len(commonest) > _MOST_STRANGE_IDS and share > _MOST_IGNORED_SHARE:
        raise ConfigError(f"{name}: {found}. Give a `class_map`, or list them in `classes`")
    if commonest:
        level = logging.INFO if source.class_map else logging.WARNING
        _logger.log(level, "%s: %s. They count as unlabelled", name, found)
