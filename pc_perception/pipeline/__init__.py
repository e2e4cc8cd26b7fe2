"""The one way from a cloud to its outputs, for the node, the command line and users' programs."""

from pc_perception.pipeline.frame import Frame
from pc_perception.pipeline.pipeline import Pipeline
from pc_perception.pipeline.settings import InputSettings, PipelineSettings
from pc_perception.pipeline.warming import warm_up

__all__ = ["Frame", "InputSettings", "Pipeline", "PipelineSettings", "warm_up"]
