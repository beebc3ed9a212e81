# A thin front for CMake.
BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
PEERS = opensm libopensm9 libosmcomp5 libosmvendor5 opa-fm opa-basic-tools opa-fastfabric \
	prometheus slurmctld slurm-wlm-basic-plugins

.PHONY: all bench fuzz demo test test-programs check-threads check-packages check-arm64 install clean

all:
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DCMAKE_INSTALL_PREFIX=$(PREFIX) $(CMAKE_FLAGS) >/dev/null || \
		{ scripts/install-packages --advise build; exit 1; }
	@cmake --build $(BUILD)

demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory all
	@$(BUILD)/bin/weft demo $(DEMO)

test-programs:
	@scripts/install-packages build test
	@scripts/unpack-peers build/peers $(PEERS)
	@$(MAKE) --no-print-directory all CMAKE_FLAGS="-DWEFT_TESTS=ON $(CMAKE_FLAGS)"

# One worker more than there are processors, since many tests wait for a stock program.
test: test-programs
	@WEFT_BUILD=$(BUILD) $(PYTHON) -m pytest -q -n $$(($$(nproc) + 1)) $(TESTS)

# BENCH holds topics, topology files and options: see bench/run.py --help.
bench: test-programs
	@WEFT_BUILD=$(BUILD) PYTHONPATH=tests/support $(PYTHON) bench/run.py $(BENCH)

# Each target for FUZZ_SECONDS; FUZZ picks some by name, as in FUZZ=sa-requests.
FUZZ_SECONDS ?= 600
fuzz:
	@scripts/install-packages lint
	@FUZZ_SECONDS=$(FUZZ_SECONDS) $(MAKE) --no-print-directory test BUILD=build/sanitized TESTS="tests/fuzz -k '$(FUZZ)'" \
		CMAKE_FLAGS="-DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-O1 -DWEFT_SANITIZE=address,undefined"

# ibsim's own preload has races, and so its tests are left out.
check-threads:
	@scripts/install-packages lint
	@$(MAKE) --no-print-directory test BUILD=build/threads \
		TESTS="-k 'not ibsim' -m 'not outside' $(foreach name,operating api failover counters policy,tests/e2e/test_$(name).py)" \
		CMAKE_FLAGS="-DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-O1 -DWEFT_SANITIZE=thread"

check-packages:
	@scripts/install-packages build test package
	@scripts/check-packages

check-arm64:
	@scripts/install-packages build arm64
	@scripts/check-arm64

install: all
	cmake --install $(BUILD)

clean:
	rm -rf $(BUILD)
