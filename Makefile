PYTHON ?= python3
VENV ?= .venv
# The GPU checks run as JetPack 6 will: on Python 3.10 with NumPy 1.26, and without torch.
JETPACK_PYTHON ?= python3.10
JETPACK_VENV ?= .venv-jetpack
AARCH64_BOARD ?= .venv-aarch64

.PHONY: demo test lint test-messages test-gpu test-aarch64 test-slow

demo: $(VENV)/.runtime
	$(VENV)/bin/pc-perception demo $(if $(INPUT),"$(INPUT)")

test: lint
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -n 2 --dist loadfile

lint: $(VENV)/.development
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# The node with TF and Livox messages. Generating those needs CMake and g++.
test-messages: $(VENV)/.messages
	$(VENV)/bin/pytest -m messages

# Needs the CUDA toolkit and systemd-analyze. Uses a GPU if there is one.
test-gpu: $(JETPACK_VENV)/.gpu $(VENV)/.development
	TORCH_PYTHON=$(abspath $(VENV))/bin/python $(JETPACK_VENV)/bin/pytest -m gpu test/gpu
	$(JETPACK_VENV)/bin/pytest test/cloud test/runtime test/files
	$(JETPACK_VENV)/bin/pytest -m slow test/install/test_kiss_icp.py

# As on an Orin with cores offline. Needs micromamba and qemu-aarch64-static.
test-aarch64: $(AARCH64_BOARD)/.installed
	AARCH64_BOARD=$(abspath $(AARCH64_BOARD)) $(VENV)/bin/pytest -x -m aarch64 test/aarch64

# Installs from a wheel, from git and with colcon; Ray; torchrun; longer training runs.
test-slow: $(VENV)/.extras
	$(VENV)/bin/pytest -m slow

$(VENV)/.runtime: setup.py
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -e '.[ros]'
	touch $@

$(VENV)/.development: $(VENV)/.runtime requirements-dev.txt
	$(VENV)/bin/pip install --quiet -r requirements-dev.txt -e '.[train]'
	touch $@

$(VENV)/.extras: $(VENV)/.development
	$(VENV)/bin/pip install --quiet -e '.[ray]' colcon-core colcon-python-setup-py colcon-ros
	touch $@

$(VENV)/.messages: $(VENV)/.development $(wildcard test/ros/messages/*.* test/ros/messages/*/msg/*)
	test/ros/messages/generate.sh $(VENV)
	touch $@

$(AARCH64_BOARD)/.installed: $(VENV)/.development deploy/constraints.txt test/aarch64/install.sh
	test/aarch64/install.sh $(AARCH64_BOARD) $(VENV)
	touch $@

$(JETPACK_VENV)/.gpu: setup.py test/gpu/install.sh
	$(JETPACK_PYTHON) -m venv $(JETPACK_VENV)
	$(JETPACK_VENV)/bin/pip install --quiet 'numpy==1.26.*' -e '.[map,ros]' pytest hypothesis
	test/gpu/install.sh $(JETPACK_VENV)
	touch $@
