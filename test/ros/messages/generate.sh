#!/usr/bin/env bash
# Builds the message packages in this folder, which have no wheels, into a virtual environment.
set -euo pipefail
venv=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
export PATH="$venv/bin:$PATH" AMENT_PREFIX_PATH="$venv"
pip install --quiet -r "$here/requirements.txt"

# The wheels name the include folders of the machine that built them.
python_headers=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
numpy_headers=$(python -c 'import numpy; print(numpy.get_include())')
sed -i -E \
    -e "s#/[^;\"]*/numpy/_?core/include#$numpy_headers#g" \
    -e "s#/[^;\"]*/include/python3\.[0-9]+#$python_headers#g" \
    "$venv"/share/*/cmake/*Export*.cmake

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for folder in "$here"/*/msg; do
    package=$(basename "$(dirname "$folder")")
    mkdir "$work/$package"
    cp -rL "$folder" "$here/CMakeLists.txt" "$work/$package"
    cat > "$work/$package/package.xml" <<XML
<package format="3">
  <name>$package</name>
  <version>0.0.0</version>
  <description>Generated for tests</description>
  <maintainer email="maintainers@pc-perception.example">pc_perception maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
XML
    cmake -S "$work/$package" -B "$work/$package/build" --log-level=ERROR -Wno-dev \
        -DPACKAGE="$package" -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$venv/bin/python" \
        -DCMAKE_PREFIX_PATH="$venv" -DCMAKE_INSTALL_PREFIX="$venv" -DCMAKE_INSTALL_RPATH="$venv/lib"
    cmake --build "$work/$package/build" --parallel 2 --target install > /dev/null
done
