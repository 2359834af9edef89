# Every target does its own set-up, in .venv. See docs/install.md.
VENV := .venv
PIP := $(VENV)/bin/python -m pip --disable-pip-version-check install

# ROS is a sourced release, `wheels` or `none`. A venv keeps the Python that it was made with.
CHOICE := $(shell sh scripts/choose_python.sh $(or $(PYTHON),$(wildcard $(VENV)/bin/python)))
ROS := $(firstword $(CHOICE))
BASE_PYTHON := $(wordlist 2,$(words $(CHOICE)),$(CHOICE))
INSTALL := $(PIP) -c requirements/constraints-torch.txt

ifeq ($(ROS),)
  $(error No Python fits. Delete $(VENV) if it is there, or name one: make PYTHON=python3.12)
else ifeq ($(ROS),wheels)
  ROS_WHEELS := -r requirements/ros-wheels.txt
else ifneq ($(ROS),none)
  VENV_FLAGS := --system-site-packages
  INSTALL := $(VENV)/bin/python scripts/install_requirements.py
  export LD_LIBRARY_PATH := $(abspath $(VENV))/lib:$(LD_LIBRARY_PATH)
  # ROS's own pytest plugins do not load in a current pytest.
  export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1
  PLUGINS := -p xdist
endif
WORKERS := $(PLUGINS) --numprocesses 2 --dist loadfile

.PHONY: setup demo test lint

setup: $(VENV)/.installed $(if $(filter none,$(ROS)),,$(VENV)/.messages)
ifeq ($(ROS),none)
	@echo "Using the ROS-free part: no ROS is sourced, and its wheels need x86_64 Linux and" \
		"Python 3.14 or older, with its headers."
endif

demo: setup
	$(VENV)/bin/augpod demo $(ARGS)

test: setup $(VENV)/.test
	$(VENV)/bin/pytest $(WORKERS) $(ARGS)

lint: $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(VENV)/.ros-$(ROS):
	@if ls $(VENV)/.ros-* >/dev/null 2>&1; then \
		echo "$(VENV) was made for another ROS. Delete it, or use the shell that made it."; exit 1; fi
	test -x $(VENV)/bin/pip || "$(BASE_PYTHON)" -m venv $(VENV_FLAGS) $(VENV)
	@touch $@

# `compat` puts the checkout on the path, which lets it share its name with the generated messages.
$(VENV)/.installed: $(VENV)/.ros-$(ROS) setup.py $(wildcard requirements/*.txt)
	$(PIP) "pip>=23.1"
	$(INSTALL) $(ROS_WHEELS) -e ".[report]" --config-settings editable_mode=compat
	$(PIP) --no-deps -r requirements/trackeval.txt
	@touch $@

$(VENV)/.messages: CMakeLists.txt $(wildcard msg/* compat/*/msg/* launch/*.py) | $(VENV)/.installed
	$(VENV)/bin/python cmake/build_messages.py
	@touch $@

# unrealcv would bring a second OpenCV, which needs a desktop's libraries.
$(VENV)/.test: $(VENV)/.installed
	$(INSTALL) $(foreach extra,test train render bench,-r requirements/$(extra).txt) docker pydantic
	$(PIP) --no-deps -r requirements/unreal.txt
	@touch $@

$(VENV)/.lint: $(VENV)/.installed
	$(PIP) -r requirements/lint.txt
	@touch $@
