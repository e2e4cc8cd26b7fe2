"""The real node in a process of its own, reached over real DDS on loopback."""

import itertools
import os
import subprocess
from contextlib import contextmanager

from pc_perception.files.bags.writer import message_records
from pc_perception.ros.clients.client import Client, node_process, stamped_message
from pc_perception.ros.transport import confine_to_loopback

PATIENCE_S = 30
_namespaces = (f"/test_{os.getpid()}_{number}" for number in itertools.count())
_stamps = itertools.count(614 * 10**9, 10**8)  # a sensor's uptime, far from the wall clock


class Port:
    """A publisher on one input, and a subscription to one output."""

    def __init__(self, client, topic, output, reliable_in=True, reliable_out=True):
        self.client, self.topic, self.answers = client, topic, []
        self.subscription = output and client.listen(
            output, self.answers.append, reliable=reliable_out
        )
        self.publisher = client.publisher(topic, reliable=reliable_in)
        client.connect(self.publisher, 180)

    def send(self, cloud, **options):
        if not hasattr(cloud, "header"):
            cloud = stamped_message(message_records(cloud), next(_stamps), **options)
        self.publisher.publish(cloud)
        return cloud

    def ask(self, cloud, **options):
        self.answers.clear()
        self.send(cloud, **options)
        assert self.client.wait(PATIENCE_S, lambda: self.answers)
        return self.answers[0]

    def status(self, until=lambda status: True):
        return wait_for_status(self.client, self.topic, until)

    def close(self):
        self.client.node.destroy_publisher(self.publisher)
        if self.subscription:
            self.client.node.destroy_subscription(self.subscription)


def wait_for_status(client, topic, until):
    client.statuses.pop(topic, None)
    assert client.wait(
        PATIENCE_S, lambda: topic in client.statuses and until(client.statuses[topic])
    ), client.statuses
    return client.statuses[topic]


class RunningNode:
    def __init__(self, namespace, process, client, log_path):
        self.namespace, self.process, self.client, self._log_path = (
            namespace,
            process,
            client,
            log_path,
        )

    @property
    def log(self):
        return self._log_path.read_text()

    def port(self, topic="points", output="labeled", **options):
        output = output and f"{self.namespace}/segmenter/{output}"
        return Port(self.client, f"{self.namespace}/{topic}", output, **options)

    def call(self, kind, name, request):
        service = self.client.node.create_client(kind, f"{self.namespace}/segmenter/{name}")
        assert self.client.wait(180, service.service_is_ready)
        self.client.wait(0.3)  # the reply's way back is matched separately
        future = service.call_async(request)
        assert self.client.wait(180, future.done)
        return future.result()


@contextmanager
def running_node(folder, settings=None, environment=None):
    """`{namespace}` in a parameter's name is filled in."""
    confine_to_loopback()
    namespace, log_path = next(_namespaces), folder / "node.log"
    settings = {"backend": "cpu"} | {
        k.format(namespace=namespace): v for k, v in (settings or {}).items()
    }
    with log_path.open("w") as log:
        options = {
            "env": os.environ | (environment or {}),
            "stdout": log,
            "stderr": subprocess.STDOUT,
        }
        with node_process(namespace, settings, **options) as process:
            client = Client()
            client.process = process
            try:
                yield RunningNode(namespace, process, client, log_path)
            finally:
                client.close()
