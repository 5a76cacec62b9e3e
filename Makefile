PYTHON ?= python3
VENV ?= .venv
# Pinned so that a set-up repeats; point pip at a CPU build of it to save several gigabytes.
TORCH ?= torch==2.13.0
# NVIDIA's parser and builder, for the tests. They run without a GPU, and without the CUDA libraries that they list.
TENSORRT_RTX = tensorrt-rtx-cu13-libs==1.7.1.116 tensorrt-rtx-cu13-bindings==1.7.1.116
PIP = $(VENV)/bin/python -m pip

# A sourced ROS installation must not mix with the wheels.
unexport PYTHONPATH AMENT_PREFIX_PATH

# Installs those of the named Debian packages that are missing.
define apt_install
	@command -v dpkg-query >/dev/null || { echo "Make sure that the equivalents of these are installed: $(1)"; exit; }; \
	missing=$$(for name in $(1); do \
		dpkg-query -W -f '$${Status}' $$name 2>/dev/null | grep -q 'ok installed' || echo $$name; done); \
	[ -z "$$missing" ] || { sudo=$$([ $$(id -u) = 0 ] || echo sudo); set -x; \
		$$sudo apt-get update -qq && $$sudo apt-get install -y -qq --no-install-recommends $$missing; }
endef

OPEN3D_LIBRARIES = libegl1 libgl1 libgomp1 libidn2-0 libusb-1.0-0
VENV_MODULE = $(shell $(PYTHON) -c 'import ensurepip' 2>/dev/null || echo python3-venv)
HEADERS = $(shell test -f "$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" \
	|| echo python3-dev)
INTERFACES = m2t_msgs test/ros_wheels/tf2_msgs

.PHONY: demo test lint libraries build-tools

demo: $(VENV)/.m2t
	$(VENV)/bin/m2t demo

test: $(VENV)/.interfaces
	$(VENV)/bin/python -m pytest

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict m2t_ros
	$(VENV)/bin/lint-imports

libraries:
	$(call apt_install,$(OPEN3D_LIBRARIES) $(VENV_MODULE))

build-tools:
	$(call apt_install,chromium cmake g++ iproute2 $(HEADERS))

$(VENV)/bin/pip: | libraries
	$(PYTHON) -m venv $(VENV)

$(VENV)/.m2t: setup.py | $(VENV)/bin/pip
	$(PIP) install '$(TORCH)' -e '.[demo]'
	touch $@

$(VENV)/.dev: $(VENV)/.m2t
	$(PIP) install -q -e '.[train,eval,mcp,dev]'
	$(PIP) install -q --no-deps $(TENSORRT_RTX)
	touch $@

$(VENV)/.ros: test/ros_wheels/requirements.txt | $(VENV)/.dev
	$(PIP) install -q catkin-pkg lark
	$(PIP) install -q --no-deps -r $< \
		|| { echo "The ROS wheels need x86-64 and Python 3.11 or 3.12: make test PYTHON=python3.12 VENV=.venv312"; exit 1; }
	touch $@

$(VENV)/.interfaces: $(VENV)/.ros test/ros_wheels/build_interfaces.sh $(shell find $(INTERFACES) -type f) | build-tools
	test/ros_wheels/build_interfaces.sh $(VENV) $(INTERFACES)
	touch $@
