# SPDX-License-Identifier: Apache-2.0
BUILD ?= build
JOBS ?= $(shell nproc)
KERNEL ?= stock
TARGETS ?= all

export JOBS
export UALLAB_BUILD := $(abspath $(BUILD))
# With paths made relative, every checkout and build directory shares one cache.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1

RACK_PROGRAMS := ualctl ualfmd uallab ualnoded ualperf ualswitchd
build = ninja -C $(BUILD) -j$(JOBS)

.PHONY: all modules setup demo test host-test lab-test lint bench clean
.PHONY: install-demo install-test install-bench
.NOTPARALLEL:

all: $(BUILD)/build.ninja
	$(build) $(TARGETS)

$(BUILD)/build.ninja:
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold \
		-DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache

modules:
	lab/build-modules $(KERNEL)

setup: install-test

install-demo install-test install-bench:
	@.ci/install $(@:install-%=%)

demo: install-demo $(BUILD)/build.ninja
	$(build) $(RACK_PROGRAMS)
	lab/run --rack racks/helios-72.yaml -- lab/demo

test: install-test host-test lab-test

host-test: all
	ctest --test-dir $(BUILD) -j$(JOBS) --output-on-failure --no-tests=error

lab-test: all
	tests/lab/all

lint: install-test $(BUILD)/build.ninja
	$(build) generated_sources
	.ci/lint $(BUILD)

bench: install-bench all
	bench/run

clean:
	rm -rf $(BUILD)
