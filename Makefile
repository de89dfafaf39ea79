# SPDX-License-Identifier: Apache-2.0
BUILD ?= build
JOBS ?= $(shell nproc)
KERNEL ?= stock
TARGETS ?= all
PREFIX ?= /usr/local
# For doctor-accuracy, which also takes FAULT.
FIRST_SEED ?= 1
SCENARIOS ?= 1000
HEALTHY_RACKS ?= 50

export JOBS
export UALLAB_BUILD := $(abspath $(BUILD))
# With paths made relative, every checkout and build directory shares one cache.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1

RACK_PROGRAMS := example_mpi_allreduce ualctl ualfmd ualink-fi uallab ualnoded ualperf ualswitchd
# The shell leaves a ~ alone after PREFIX=, unless it is bash.
prefix = $(abspath $(patsubst ~/%,$(HOME)/%,$(PREFIX)))
build = ninja -C $(BUILD) -j$(JOBS)

.PHONY: all modules setup demo lint bench bench-manager clean install uninstall deb
.PHONY: test host-test lab-test test-all lab-test-rest lab-test-udp package-test sanitize test-install
.PHONY: test-keys test-election test-kubernetes test-machines test-slow-switch test-torch
.PHONY: doctor-accuracy fuzz
.PHONY: install-demo install-deb install-test install-machines install-bench
.NOTPARALLEL:

all: $(BUILD)/build.ninja
	$(build) $(TARGETS)

$(BUILD)/build.ninja:
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold \
		-DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache

modules:
	lab/build-modules $(KERNEL)

setup: install-test

install-demo install-deb install-test install-machines install-bench:
	@.ci/install $(@:install-%=%)

install: $(BUILD)/build.ninja
	$(build) product
	cmake --install $(BUILD) --prefix "$(prefix)"

uninstall: $(BUILD)/build.ninja
	$(build) product
	@packaging/cmake/uninstall $(BUILD) "$(prefix)"

deb: install-deb
	debian/make-packages $(BUILD)/deb

demo: install-demo $(BUILD)/build.ninja
	$(build) $(RACK_PROGRAMS)
	lab/run --rack racks/helios-72.yaml -- lab/demo

test: install-test host-test lab-test

test-all: test lab-test-rest lab-test-udp test-machines test-kubernetes test-slow-switch \
	test-torch package-test sanitize test-install

host-test: all
	ctest --test-dir $(BUILD) -j$(JOBS) --output-on-failure --no-tests=error

# tests/lab/quick says which of the lab's tests belong to `make test`.
lab-test: all
	tests/lab/all --quick

lab-test-rest: all
	tests/lab/all --rest

lab-test-udp: all
	UALLAB_ENCAPSULATION=udp tests/lab/all rack recovery keys newer debug

test-keys: all
	tests/lab/all keys

test-election: all
	tests/lab/all election

test-machines: all
	tests/lab/run tests/machines/two_machines_test.sh

test-kubernetes: install-test $(BUILD)/build.ninja
	$(build) product uallab ualsim
	PATH="$(UALLAB_BUILD)/bin:$$PATH" tests/kubernetes/run Long BindingConditions
	tests/kubernetes/run-lab

test-torch: install-test $(BUILD)/build.ninja
	$(build) $(RACK_PROGRAMS) ualcfg
	tests/torch/run

test-slow-switch: all
	PATH="$(UALLAB_BUILD)/bin:$$PATH" tests/lab/run tests/sonic/slow_rack.sh

doctor-accuracy: $(BUILD)/build.ninja
	$(build) doctor_accuracy
	$(BUILD)/tests/doctor_accuracy $(FIRST_SEED) $(SCENARIOS) $(HEALTHY_RACKS) $(FAULT)

fuzz: $(BUILD)/build.ninja
	$(build) ualctl ualfmd ualfuzz
	PATH="$(UALLAB_BUILD)/bin:$$PATH" FUZZ_SEED=$${FUZZ_SEED:-$$(date +%s)} \
		FUZZ_ROUNDS=$${FUZZ_ROUNDS:-30000} tests/lab/run tests/fuzz/parsers_test.sh
	$(build) datapath_test ualcfg
	tests/lab/fuzz

sanitize: install-test $(BUILD)/build.ninja
	$(build) grpc_order ualctl
	tests/sanitize/run $(BUILD) $(SANITIZERS)

package-test: all
	tests/lab/run tests/install/packages_test.sh tests/install/prefix_test.sh

test-install: install-machines
	tests/install/run

lint: install-test $(BUILD)/build.ninja
	$(build) generated_sources
	.ci/lint $(BUILD)

bench: install-bench all
	bench/run

bench-manager: install-bench $(BUILD)/build.ninja
	$(build) bench_manager ualctl ualfmd ualsim
	bench/run --only 'manager|failover'

clean:
	rm -rf $(BUILD)
