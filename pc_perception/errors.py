"""Errors that name a cause which the user can act on. The command line prints them as one line."""


class PerceptionError(Exception):
    """Base of every error that this package raises on purpose."""


class CloudError(PerceptionError, ValueError):
    """Points, or the message that holds them, are malformed."""


class TransformError(PerceptionError):
    """TF does not form a tree."""


class FileError(PerceptionError):
    """A scan, bag or data set cannot be read or written."""


class ConfigError(PerceptionError, ValueError):
    """A setting, config file or class map is invalid."""


class ModelError(PerceptionError):
    """A model file or checkpoint cannot be used."""


class BackendError(PerceptionError):
    """A back end is unavailable, or failed on a cloud."""


class DeviceLostError(BackendError):
    """The GPU's context is beyond repair: only a new process can use it again."""


class TrainingError(PerceptionError):
    """A training run cannot go on."""
