# The short way to the CMake build. Each target first installs the packages that it lacks.
BUILD ?= build
CMAKE_FLAGS ?=
ifdef GGML
override CMAKE_FLAGS += -DELIGO_GGML=$(abspath $(GGML))
endif
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
VENV ?= build/venv
PYTHON := $(abspath $(VENV))/bin/python

MAKEFLAGS += --no-print-directory

PREFIX ?= /usr/local

.PHONY: all gpu install deb dist dist-windows demo test test-programs python clean

all:
	@tools/install-packages build
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --target eligo eligo-kit-shared eligo-workbench --parallel $(JOBS)

# The same with the GPU plug-in, on a pinned ggml. GPU is cuda, metal or vulkan, or cpu for tests.
CUDACXX ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
GPU ?= $(if $(filter Darwin,$(shell uname)),metal,$(if $(CUDACXX),cuda,vulkan))
OWN_GGML = $(abspath $(BUILD))/ggml-$(GPU)
gpu:
	@tools/install-packages build $(if $(filter vulkan,$(GPU)),vulkan,gpu)
	@tools/get-llama-cpp $(BUILD)/llama.cpp/source
	CUDACXX="$(CUDACXX)" cmake -S packaging/ggml -B "$(OWN_GGML)/build" -DKIND=$(GPU) \
		-DSOURCE="$(abspath $(BUILD))/llama.cpp/source" -DCMAKE_INSTALL_PREFIX="$(OWN_GGML)"
	cmake --build "$(OWN_GGML)/build" --target install --parallel $(JOBS)
	$(MAKE) all GGML="$(OWN_GGML)"
	$(BUILD)/eligo info

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)
	@if [ -z "$(DESTDIR)" ] && [ "$(PREFIX)" = /usr/local ] && command -v ldconfig >/dev/null; then ldconfig; fi

deb:
	$(MAKE) $(if $(GGML),all,gpu GPU=vulkan)
	@tools/install-packages deb
	cd $(BUILD) && cpack

# Archives and wheels that carry their libraries, in dist/.
DIST_PYTHON := build/dist/venv/bin/python
dist dist-windows:
	@tools/install-packages dist
	@test -x build/dist/venv/bin/pip || python3 -m venv build/dist/venv
	@$(DIST_PYTHON) -m pip install --quiet --disable-pip-version-check -r tools/release/requirements.txt \
		$(if $(findstring windows,$@),$(shell grep ziglang .ci/requirements.txt))
	PYTHONPATH=tools $(DIST_PYTHON) -m release $(if $(findstring windows,$@),windows-x86_64) $(DIST_FLAGS)

demo: all
	@examples/demo/run $(BUILD)/eligo

test: test-programs
	ctest --test-dir $(BUILD) --output-on-failure --parallel $(JOBS)
	ELIGO_BUILD=$(BUILD) $(PYTHON) -m pytest -q -n $(JOBS) $(PYTEST_FLAGS)

test-programs: python
	cmake -S . -B $(BUILD) -DELIGO_TESTS=ON -DELIGO_PYTHON=$(PYTHON) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)

# A Python for the tests, the benchmarks and the generator of random models.
python:
	@tools/install-packages build test
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	@$(PYTHON) -m pip install --quiet --disable-pip-version-check -r tests/requirements.txt

clean:
	rm -rf $(BUILD)
