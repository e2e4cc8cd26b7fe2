#!/usr/bin/env bash
# Adds what the GPU checks need to the venv given: pycuda, and NVIDIA's builder and bindings.
set -euo pipefail
venv=$(realpath "$1")
cuda=${CUDA_HOME:-/usr/local/cuda}
pip=("$venv/bin/pip" --quiet)

"${pip[@]}" install tensorrt-rtx==1.7.1.116
for bindings in cu12-bindings==10.3.0 cu13-bindings==10.13.3.9 cu13-bindings==11.4.0.106; do
    "${pip[@]}" install --no-deps --upgrade --target "$venv/bindings/${bindings##*=}" "tensorrt-$bindings"
done

# The wheel is kept for the test of the install script.
if [[ ! -d $venv/wheels ]]; then
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    "${pip[@]}" install setuptools wheel
    "${pip[@]}" download --no-deps --no-binary :all: --no-build-isolation pycuda==2026.1
    tar xf pycuda-*.tar.gz --strip-components=1
    # Linking needs only the driver's name. The real one, or the stand-in, is found at run time.
    gcc -shared -Wl,-soname,libcuda.so.1 -x c /dev/null -o libcuda.so
    "$venv/bin/python" configure.py --cuda-root="$cuda" --cudadrv-lib-dir="$work" \
        --no-cuda-enable-curand --cxxflags=-g0,-O1
    # The linker would drop that empty library, and the real driver would never be loaded.
    LDFLAGS=-Wl,--no-as-needed "${pip[@]}" wheel --no-deps --no-build-isolation --wheel-dir wheels .
    mv wheels "$venv"
fi
"${pip[@]}" install "$venv"/wheels/pycuda-*.whl
