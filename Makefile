# Every target does its own set-up, in .venv. See docs/install.md.
PYTHON ?= python3
VENV := .venv
PIP := $(VENV)/bin/python -m pip --disable-pip-version-check install
CONSTRAINTS := -c requirements/constraints-torch.txt
NUMPY1 := $(VENV)/numpy1
UNDER_NUMPY1 := PYTHONPATH="$(CURDIR)/$(NUMPY1)" $(VENV)/bin/python

# Where ROS comes from: a sourced install, else the wheels on PyPI, else nowhere.
ifneq ($(ROS_DISTRO),)
  ROS := $(ROS_DISTRO)
  VENV_FLAGS := --system-site-packages
  export LD_LIBRARY_PATH := $(CURDIR)/$(VENV)/lib:$(LD_LIBRARY_PATH)
  # ROS's own pytest plugins do not load in a current pytest.
  export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1
  ifneq ($(filter humble jazzy,$(ROS)),)
    CONSTRAINTS += -c requirements/constraints-numpy1.txt
  endif
else ifeq ($(shell uname -sm),Linux x86_64)
  ROS := wheels
  ROS_WHEELS := -r requirements/ros-wheels.txt
else
  ROS := none
endif

.PHONY: setup demo test test-numpy1 lint

setup: $(VENV)/.installed $(if $(filter none,$(ROS)),,$(VENV)/.messages)
ifeq ($(ROS),none)
	@echo "No ROS is sourced, and its wheels exist only for x86_64 Linux: using the ROS-free part."
endif

demo: setup
	$(VENV)/bin/augpod demo $(ARGS)

test: setup $(VENV)/.test
	$(VENV)/bin/pytest $(ARGS)

# What meets NumPy's C interface, again as on Humble and Jazzy, and against a real cv_bridge.
test-numpy1: $(NUMPY1)/.ready
	$(UNDER_NUMPY1) -c "import cv_bridge, numpy; assert numpy.__version__.startswith('1.26')"
	$(UNDER_NUMPY1) -m pytest test/ros/test_cv_bridge.py test/ros/test_outputs.py \
		test/test_geometry.py test/formats test/evaluation/test_pdq.py test/uncertainty

lint: $(VENV)/.lint
	$(VENV)/bin/ruff check . scripts/*
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(VENV)/.ros-$(ROS):
	@if ls $(VENV)/.ros-* >/dev/null 2>&1; then \
		echo "$(VENV) was made for another ROS. Delete it, or use the shell that made it."; exit 1; fi
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	@touch $@

# `compat` puts the checkout on the path, which lets it share its name with the generated messages.
$(VENV)/.installed: $(VENV)/.ros-$(ROS) setup.py $(wildcard requirements/*.txt)
	$(PIP) "pip>=23.1"
	$(PIP) $(CONSTRAINTS) $(ROS_WHEELS) -e ".[report]" --config-settings editable_mode=compat
	@touch $@

$(VENV)/.messages: CMakeLists.txt $(wildcard msg/* compat/*/msg/* launch/*.py) | $(VENV)/.installed
	$(VENV)/bin/python cmake/build_messages.py
	@touch $@

# unrealcv would bring a second OpenCV, which needs a desktop's libraries.
$(VENV)/.test: $(VENV)/.installed
	$(PIP) $(CONSTRAINTS) $(foreach extra,test train render bench,-r requirements/$(extra).txt)
	$(PIP) docker pydantic
	$(PIP) --no-deps -r requirements/unreal.txt
	@touch $@

$(VENV)/.lint: $(VENV)/.installed
	$(PIP) -r requirements/lint.txt
	@touch $@

# An overlay, so that torch is installed once. cv_bridge is apt's python3-cv-bridge.
$(NUMPY1)/.ready: | setup $(VENV)/.test
	$(PIP) --upgrade --no-deps --target $(NUMPY1) -c requirements/constraints-numpy1.txt \
		numpy opencv-python-headless
	ln -sfn /usr/lib/python3/dist-packages/cv_bridge $(NUMPY1)/cv_bridge
	@touch $@
