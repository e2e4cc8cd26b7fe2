"""The executable `segment_node`."""

import gc
import logging
import signal
import sys
import threading
from typing import Any

from pc_perception.errors import PerceptionError
from pc_perception.ros.transport import tune_process

_RETRY_S = 0.05


class _Stop:
    """Ctrl-C breaks off the start, and later lets the cloud in hand finish. Launch sends two."""

    def __init__(self) -> None:
        self.asked = self.gently = self._has_raised = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)
        sys.unraisablehook = self._retry_if_swallowed

    def _handle(self, *_: Any) -> None:
        self.asked = True
        if not (self._has_raised or self.gently):
            self._has_raised = True
            raise KeyboardInterrupt

    def _retry_if_swallowed(self, unraisable: "sys.UnraisableHookArgs") -> None:
        """While numba compiles, Python mostly runs in callbacks, which cannot raise."""
        if unraisable.exc_type is not KeyboardInterrupt:
            sys.__unraisablehook__(unraisable)
            return
        self._has_raised = False
        threading.Timer(_RETRY_S, signal.raise_signal, [signal.SIGINT]).start()


def main() -> int:
    """Exits with 0 when asked to stop, and with 1 if it cannot start or the GPU is lost."""
    stop = _Stop()
    try:
        tune_process()
        logging.basicConfig(format="[%(levelname)s] [segmenter]: %(message)s")
        logging.getLogger("pc_perception").setLevel(logging.INFO)
        return _run(stop)
    except KeyboardInterrupt:
        return 0
    except Exception as error:
        if stop.asked:  # an interrupted import can come back as any exception
            return 0
        if not isinstance(error, PerceptionError):
            raise
        print(f"segment_node: {error}", file=sys.stderr)
        return 1
    finally:
        # Python restores the default handlers as it exits, and a second Ctrl-C would then kill it.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


def _run(stop: _Stop) -> int:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.lifecycle import TransitionCallbackReturn
    from rclpy.signals import SignalHandlerOptions

    from pc_perception.ros.node import SegmenterNode

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = SegmenterNode()
    try:
        if node.autostart:
            for transition in (node.trigger_configure, node.trigger_activate):
                if transition() != TransitionCallbackReturn.SUCCESS:
                    return 0 if stop.asked else 1
        stop.gently = True
        # A full collection of all that has been loaded would take longer than a cloud does.
        gc.freeze()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not (stop.asked or node.failure):
            executor.spin_once()
        if node.failure:
            node.report()
            node.get_logger().fatal(f"exiting, so that launch can respawn the node: {node.failure}")
            return 1
        return 0
    finally:
        node.release()
        node.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    sys.exit(main())
