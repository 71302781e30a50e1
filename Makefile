# Each target sets up what it needs: Debian packages, a virtual environment and the build.
#
#   make                  builds the command and the Python package, and makes both available in .venv
#   make demo             tunes a generated network, or MODEL=x.onnx, and times it beside ONNX Runtime
#   make build-tests      builds the tests too, for ctest and pytest to run
#   make test             runs every test
#   make lint             checks formatting, and runs the linters and mypy
#   make format           formats all code
#   make wheel            builds a wheel that holds every library it needs, in build/dist
#   make cost-model       trains and scores the cost models, and puts the best in data/
#   make bench            exports the benchmark's networks, tunes them and compares with three other runtimes
#   make bench-rewriting  measures guided saturation, and the code that it finds
#   make bench-pretrained checks pretrained transformers, changing shapes and an exported library
#   make bench-quantized  compares quantised networks with ONNX Runtime and OpenVINO
#   make bench-bf16       compares networks in bf16 with fp32 and OpenVINO
#   make bench-tolerance  tunes pretrained networks within a tolerance, and compares them with fp32 and OpenVINO
#   make bench-applications  compares libraries, and models at changing sizes, with ONNX Runtime
#   make bench-decoders  compares 4-bit language models with onnxruntime-genai and llama.cpp
#   make bench-kernels    compares kernels written as text with NumPy and with plain C
#   make bench-pipelines  compares kernels of several stages with plain C and Halide's autoschedulers
#   make bench-cycles     fits the cycle model to times that it measures on this machine
#   make bench-operators  tunes Ansor's operators, and compares with ONNX Runtime, PyTorch and TVM
#   make gpu-bundle       packs a check and benchmark for a machine with an NVIDIA GPU, in build/
#   make bench-autotune   times search spaces beside pyATF and Kernel Tuner; ARGS may name a folder of T1 files
#
# ARGS goes to `demo` or a benchmark: try ARGS=--help, or read bench/README.md.

PYTHON ?= python3
JOBS ?= $(shell nproc)

BIN := .venv/bin
# Unexpanded and through the environment, so that any file name arrives as it was typed.
export DEMO_MODEL := $(if $(filter command,$(origin MODEL)),$(value MODEL))
unexport MODEL
# ONNX Runtime would otherwise send usage reports from the tests and benchmarks.
export ORT_DISABLE_TELEMETRY := 1
# Makes what a benchmark needs, and leaves standard output to its tables.
PREPARE = +@$(MAKE) --no-print-directory >&2
# Only these goals need the tests' packages. A build that has the tests once keeps them.
TESTS := $(if $(filter build-tests test lint,$(MAKECMDGOALS)),-DLOOPWRIGHT_TESTS=ON)
C_FILES = $(shell find bench examples include python src tests -name '*.cpp' -o -name '*.[ch]')

.PHONY: build build-tests demo test lint format wheel cost-model bench bench-pretrained bench-quantized bench-bf16 bench-tolerance bench-applications bench-decoders bench-rewriting bench-kernels bench-pipelines bench-cycles bench-operators bench-autotune gpu-bundle packages test-packages lint-packages configure
.NOTPARALLEL:

build: configure
	cmake --build --preset dev --parallel $(JOBS) --target loopwright-python

demo: build
	$(BIN)/python -m bench.demo $(ARGS) $${DEMO_MODEL:+-- "$$DEMO_MODEL"}

bench:
	$(PREPARE) build .venv/has-bench
	@$(BIN)/python -m bench.networks $(ARGS)

cost-model:
	$(PREPARE) build .venv/has-train
	@$(BIN)/python -m bench.cost_model --ship $(ARGS)

bench-rewriting:
	$(PREPARE) build .venv/has-bench
	@tools/install-packages time >&2
	@$(BIN)/python -m bench.rewriting $(ARGS)

bench-pretrained:
	$(PREPARE) build .venv/has-bench
	@tools/install-packages cross >&2
	@$(BIN)/python -m bench.pretrained $(ARGS)

# With the compilers under the names that build/dev has, so that ccache serves both.
wheel: .venv/has-wheel
	rm -rf build/dist build/wheel/*.whl
	CC=$${CC:-cc} CXX=$${CXX:-c++} $(BIN)/python -m pip wheel --no-deps --wheel-dir build/wheel .
	PATH="$$PWD/$(BIN):$$PATH" auditwheel repair --wheel-dir build/dist build/wheel/*.whl

bench-quantized:
	$(PREPARE) build .venv/has-bench
	@$(BIN)/python -m bench.quantized $(ARGS)

bench-bf16:
	$(PREPARE) build .venv/has-bench
	@$(BIN)/python -m bench.bf16 $(ARGS)

bench-tolerance:
	$(PREPARE) build .venv/has-bench
	@$(BIN)/python -m bench.tolerance $(ARGS)

bench-applications:
	$(PREPARE) build .venv/has-bench build/applications
	@$(BIN)/python -m bench.applications $(ARGS)

bench-decoders:
	$(PREPARE) build .venv/has-bench build/decoders
	@$(BIN)/python -m bench.decoders $(ARGS)

# A native build of llama.cpp dies of an illegal instruction on some processors, so their extensions are named.
GGML_FLAGS = $(foreach each,avx=AVX avx2=AVX2 fma=FMA f16c=F16C bmi2=BMI2 avx_vnni=AVX_VNNI avx512bw=AVX512 \
  avx512vbmi=AVX512_VBMI avx512_vnni=AVX512_VNNI,$(shell grep -qw $(firstword $(subst =, ,$(each))) /proc/cpuinfo \
  && echo -DGGML_$(lastword $(subst =, ,$(each)))=ON))

build/decoders: | .venv/has-pip
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) CMAKE_ARGS="-DGGML_NATIVE=OFF -DLLAVA_BUILD=OFF $(GGML_FLAGS)" $(BIN)/python -m pip \
	  install --quiet --no-deps --no-binary llama-cpp-python --target $@ --group bench-decoders

build/applications: pyproject.toml .venv/has-pip
	rm -rf $@
	$(BIN)/python -m pip install --quiet --no-deps --target $@ --group bench-applications

bench-kernels:
	$(PREPARE) build
	@$(BIN)/python -m bench.kernels $(ARGS)

bench-pipelines:
	$(PREPARE) build .venv/has-bench-pipelines
	@$(BIN)/python -m bench.pipelines $(ARGS)

bench-cycles:
	$(PREPARE) build .venv/has-bench
	@cmake --build --preset dev --parallel $(JOBS) --target bench-cycles >&2
	@$(BIN)/python -m bench.cycles $(ARGS)

bench-operators:
	$(PREPARE) build .venv/has-bench-operators
	@$(BIN)/python -m bench.operators $(ARGS)

bench-autotune:
	$(PREPARE) build .venv/has-bench-autotune
	@$(BIN)/python -m bench.autotune.spaces $(ARGS)

gpu-bundle: configure
	cmake --build --preset dev --parallel $(JOBS) --target gpu-peer loopwright-command
	$(BIN)/python -m bench.gpu.bundle build/dev build/loopwright-gpu.tar.gz

build-tests: test-packages .venv/has-test configure
	cmake --build --preset dev --parallel $(JOBS)

test: build-tests
	ctest --preset dev --parallel $(JOBS)
	cmake --preset sanitize -DPython_EXECUTABLE="$$PWD/$(BIN)/python" --log-level=WARNING
	cmake --build --preset sanitize --parallel $(JOBS)
	ctest --preset sanitize --parallel $(JOBS)
	$(BIN)/pytest --numprocesses $(JOBS) --dist worksteal

# clang-tidy needs the headers that the build generates.
lint: build-tests lint-packages .venv/has-lint
	@clang-format-19 --dry-run --Werror $(C_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python tools/tidy.py build/dev --jobs $(JOBS)

format: lint-packages .venv/has-lint
	@clang-format-19 -i $(C_FILES)
	$(BIN)/ruff format

configure: .venv/has-dev
	cmake --preset dev -DPython_EXECUTABLE="$$PWD/$(BIN)/python" $(TESTS) --log-level=WARNING
	@echo "$$PWD/build/dev/python" > "$$(echo .venv/lib/python3*/site-packages)/loopwright-dev.pth"
	@ln -sf ../../build/dev/bin/loopwright $(BIN)/loopwright

packages:
	@tools/install-packages build

test-packages:
	@tools/install-packages test
	@tools/install-packages cross

lint-packages:
	@tools/install-packages lint

.venv/has-pip: | packages
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@touch $@

# One of pyproject.toml's dependency groups. Python compiles only the modules that are used.
.venv/has-%: pyproject.toml .venv/has-pip
	$(BIN)/python -m pip install --quiet --no-compile --group $*
	@touch $@
