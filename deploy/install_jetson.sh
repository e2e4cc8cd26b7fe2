#!/usr/bin/env bash
# Installs pc_perception on JetPack 6.1 or later, beside the system's TensorRT and ROS 2.
# Usage: deploy/install_jetson.sh [FOLDER]. Everything goes into that folder.
# CUDA_HOME, ROS_PREFIX and SYSTEM_PYTHON name what is not in its usual place.
set -euo pipefail
source_folder=$(realpath "$(dirname "$0")/..")
target=$(realpath -m "${1:-$HOME/pc_perception_env}")
cuda=${CUDA_HOME:-/usr/local/cuda}
python=${SYSTEM_PYTHON:-/usr/bin/python3}

fail() {
    echo "install_jetson.sh: $*" >&2
    exit 1
}

ros=${ROS_PREFIX:-/opt/ros/${ROS_DISTRO:-$(ls /opt/ros 2>/dev/null | tail -1 || true)}}
[[ -f $ros/setup.bash ]] || fail "ROS 2 is missing: install Humble on JetPack 6, or Jazzy on JetPack 7"
[[ -x $cuda/bin/nvcc ]] || fail "nvcc is missing: sudo apt install nvidia-jetpack"
"$python" -c 'import tensorrt' || fail "TensorRT is missing: sudo apt install nvidia-jetpack"
"$python" -c 'import ensurepip' && "$python-config" --includes >/dev/null ||
    fail "Python's tools are missing: sudo apt install python3-venv python3-dev build-essential"

"$python" -m venv --system-site-packages "$target"
"$target/bin/pip" install --upgrade pip
pip=("$target/bin/pip" install --constraint "$source_folder/deploy/constraints.txt")
"${pip[@]}" "$source_folder"
PATH=$cuda/bin:$PATH CUDA_ROOT=$cuda "${pip[@]}" 'pycuda>=2025.1.2'

# pip lays a venv out as ROS expects of a prefix, so no colcon workspace is needed.
cat >"$target/setup.bash" <<END
source "$ros/setup.bash"
source "$target/bin/activate"
export AMENT_PREFIX_PATH="$target:\$AMENT_PREFIX_PATH"
export PC_PERCEPTION_CACHE="$target/cache" NUMBA_CACHE_DIR="$target/cache/numba"
END
# The GPU's device files belong to these. systemd refuses a unit that names a missing group.
groups=$(getent group video render | cut -d: -f1 | xargs || true)
sed "s|@FOLDER@|$target|g; s|@USER@|$(id -un)|g; s|@GROUPS@|$groups|g" \
    "$source_folder/deploy/pc-perception.service" >"$target/pc-perception.service"
[[ -e $target/segmenter.yaml ]] || cp "$source_folder/config/segmenter.yaml" "$target"

set +u
source "$target/setup.bash"
pc-perception build-engine
echo "Installed. In each shell: source $target/setup.bash"
