import os
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.slow

# Ray listens on every interface and asks clouds about the machine, so it gets a network of its own
# that has nothing but loopback.
PRIVATE_NETWORK = ["unshare", "--net", "--map-root-user"]
LOCAL = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
SCRIPT = """
import fcntl, socket, struct, subprocess, sys, ray
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=10**8)
address = ray.get_runtime_context().gcs_address
sys.exit(subprocess.call([sys.executable, "-m", "pc_perception", *sys.argv[1:], "--ray", address]))
"""


def test_a_folder_goes_through_a_local_cluster(tmp_path, plain, labels):
    if subprocess.run([*PRIVATE_NETWORK, "true"]).returncode:
        pytest.skip("needs the right to make a network namespace")
    (tmp_path / "in").mkdir()
    for name in "abc":
        plain.tofile(tmp_path / "in" / f"{name}.bin")
    command = [*PRIVATE_NETWORK, sys.executable, "-c", SCRIPT]
    command += ["segment", "in", "-o", "out", "--format", "label"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | LOCAL, check=True, timeout=300)
    outputs = sorted((tmp_path / "out").glob("*.label"))
    assert np.array_equal([np.fromfile(path, "<u4") for path in outputs], [labels] * 3)
