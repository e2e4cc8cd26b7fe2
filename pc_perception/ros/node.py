"""The lifecycle node `segmenter`."""

from contextlib import ExitStack
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from pc_perception.errors import ConfigError
from pc_perception.pipeline import warm_up
from pc_perception.pipeline.surroundings import Surroundings
from pc_perception.pipeline.warming import compiling_apart
from pc_perception.ros import parameters
from pc_perception.ros.channel import Channel, Shared
from pc_perception.ros.outputs import shared_outputs
from pc_perception.ros.worker import Worker
from pc_perception.segmenter import Segmenter

_TICK_S = 0.25
_TICKS_PER_REPORT = 4


class SegmenterNode(LifecycleNode):
    """Configuring loads and warms the model; activating subscribes."""

    def __init__(self, **options: Any) -> None:
        super().__init__("segmenter", **options)
        self.autostart = parameters.read(self, parameters.NodeSettings).autostart
        self._resources = ExitStack()
        self._channels: list[Channel] = []
        self._worker: Worker | None = None
        self._ticks = 0
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.add_on_set_parameters_callback(self._change)
        # On the steady clock, which also runs while sim time stands still.
        self.create_timer(_TICK_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def failure(self) -> BaseException | None:
        """What has ended inference for good, if anything has."""
        return self._worker.failure if self._worker else None

    def on_configure(self, state: Any) -> Any:
        try:
            settings = parameters.read(self, parameters.NodeSettings)
            with compiling_apart(settings.model):
                self._configure(settings)
        except Exception as error:  # rclpy would swallow it
            self.get_logger().error(f"cannot configure: {error}")
            self.release()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        self._worker = Worker()
        for channel in self._channels:
            channel.worker = self._worker
            channel.subscription.refresh()
        topics = ", ".join(channel.subscription.resolved_topic for channel in self._channels)
        self.get_logger().info(f"ready: labelling {topics}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        waiting = self._worker.stop() if self._worker else []
        self._worker = None
        for channel in self._channels:
            channel.worker = None
            channel.subscription.close()
            if channel in waiting:
                channel.health.ended("dropped")
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self.release()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def release(self) -> None:
        """Undo activating and configuring, from any state."""
        self.on_deactivate(None)
        self._channels = []
        self._resources.close()

    def _configure(self, settings: parameters.NodeSettings) -> None:
        inputs = parameters.read_inputs(self, settings)
        self._resources.callback(self._destroy_publishers_but, set(self.publishers))
        segmenter = self._resources.enter_context(
            Segmenter(
                settings.model,
                settings.backend,
                threads=settings.threads or None,
                precision=settings.precision,
            )
        )
        classes = segmenter.classes
        filters = parameters.read_filters(self, settings.filters, classes)
        surroundings = Surroundings(classes, parameters.read_costmap(self, classes))
        shared = Shared(segmenter, filters, surroundings, shared_outputs(self, classes))
        channels = []
        for name, own in inputs.items():
            channels.append(Channel(self, name, own, settings, shared))
            self._resources.callback(channels[-1].tf.close)
        parameters.check_all_used(self)
        self.get_logger().info(f"warming up {segmenter.model.path.name} on {segmenter.backend}")
        warm_up(segmenter)
        self._channels = channels

    def _destroy_publishers_but(self, kept: set[Any]) -> None:
        for publisher in set(self.publishers) - kept:
            self.destroy_publisher(publisher)

    def _change(self, changes: list[Any]) -> Any:
        """Filters follow their parameters at once."""
        pipelines = [channel.pipeline for channel in self._channels]
        try:
            for pipeline in pipelines:
                classes = pipeline.segmenter.classes
                changed = parameters.changed_filters(pipeline.filters, changes, classes)
                for name, chosen in changed.items():
                    pipeline.set_filter(name, chosen)
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _tick(self) -> None:
        if self._worker is None:
            return
        for channel in self._channels:
            channel.subscription.refresh()
            channel.tf.take()
        self._ticks += 1
        if self._ticks % _TICKS_PER_REPORT == 0:
            for channel in self._channels:
                channel.tf.discover()
            self.report()

    def report(self) -> None:
        """Publish /diagnostics."""
        message = DiagnosticArray(status=[channel.report() for channel in self._channels])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)
