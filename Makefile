# A thin front for CMake.
BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
PEERS = opensm libopensm9 libosmcomp5 libosmvendor5 opa-fm opa-basic-tools opa-fastfabric \
	prometheus slurmctld slurm-wlm-basic-plugins

.PHONY: all bench demo test test-programs install clean

all:
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DCMAKE_INSTALL_PREFIX=$(PREFIX) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)

demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory all
	@$(BUILD)/bin/weft demo $(DEMO)

test-programs:
	@scripts/install-packages build test
	@scripts/unpack-peers build/peers $(PEERS)
	@$(MAKE) --no-print-directory all CMAKE_FLAGS="-DWEFT_TESTS=ON $(CMAKE_FLAGS)"

test: test-programs
	@WEFT_BUILD=$(BUILD) $(PYTHON) -m pytest -q -n auto $(TESTS)

# BENCH holds topics, topology files and options: see bench/run.py --help.
bench: test-programs
	@WEFT_BUILD=$(BUILD) PYTHONPATH=tests/support $(PYTHON) bench/run.py $(BENCH)

install: all
	cmake --install $(BUILD)

clean:
	rm -rf $(BUILD)
