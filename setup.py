"""Metadata lives here because Humble's setuptools reads no [project] table."""

from glob import glob

from setuptools import find_packages, setup

NAME = "pc_perception"
NODES = ["segment_node", "play_bag"]

setup(
    name=NAME,
    version="0.2.0",
    description="Real-time semantic segmentation of LiDAR point clouds for ROS 2",
    license="Apache-2.0",
    maintainer="pc_perception maintainers",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "share/*/*.*", "share/config/*/*.*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        # `ros2 run` and launch look here. The command itself goes to bin/, and so onto the PATH.
        (f"lib/{NAME}", [f"scripts/{node}" for node in NODES]),
    ],
    entry_points={
        "console_scripts": [
            f"pc-perception = {NAME}.cli.main:main",
            f"segment_node = {NAME}.ros.segment_node:main",
        ]
    },
    install_requires=[
        "laspy[lazrs]>=2.6.1",
        "mcap>=1.7",
        "ml_dtypes<0.7",  # which onnx imports: 0.7 adds a second to every start
        "numba>=0.60",
        "numpy>=1.22",
        "onnx>=1.16",
        "onnxruntime>=1.18",
        # Later ones for JetPack 6's Python abort on import in power modes with cores offline.
        'onnxruntime<1.19; platform_machine == "aarch64" and python_version < "3.11"',
        "pillow>=10.1",
        "plyfile>=1.0",
        "pydantic>=2.6",
        "pypcd4>=1.3",
        "pyproj>=3.6",
        "rosbags>=0.11.6,<0.12",  # we use some of its internals
        "ruamel.yaml>=0.18",
        "tqdm>=4.60",
        "zstandard>=0.22",
    ],
    extras_require={
        "train": ["cachetools>=5", "h5py>=3.8", "onnxscript>=0.5", "scipy>=1.10", "torch>=2.9"],
        # Community builds of Jazzy, for the demo and the tests. Robots use their own ROS.
        "ros": [
            "ros-rclpy[fastrtps]==7.1.6",
            "ros-sensor-msgs==5.3.6",
            "ros-diagnostic-msgs==5.3.6",
            "ros-nav-msgs==5.3.6",
            "ros-visualization-msgs==5.3.6",
        ],
        "map": ["kiss-icp>=1.2"],
        "ray": ["ray>=2.30"],
    },
    zip_safe=False,
)
