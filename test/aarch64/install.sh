#!/usr/bin/env bash
# Makes JetPack 6's Python in a folder, with the packages that the install script would resolve.
# Usage: test/aarch64/install.sh FOLDER VENV
set -euo pipefail
board=$(realpath -m "$1")
venv=$(realpath "$2")
cd "$(dirname "$0")/../.."

[[ -d $board/python ]] || micromamba create --quiet --yes --prefix "$board/python" \
    --channel conda-forge --platform linux-aarch64 \
    python=3.10 libstdcxx libgomp sysroot_linux-aarch64=2.34

# pip would read the requirements' markers for this machine, and uv reads them for the board.
"$venv/bin/pip" install --quiet uv
rm -rf "$board/packages"
"$venv/bin/uv" pip install --quiet --target "$board/packages" --python "$venv/bin/python" \
    --python-platform aarch64-manylinux_2_34 --python-version 3.10 \
    --constraint deploy/constraints.txt --requirement setup.py
