# SPDX-License-Identifier: Apache-2.0
BUILD ?= build
JOBS ?= $(shell nproc)
KERNEL ?= stock
TARGETS ?= all

export UALLAB_BUILD := $(abspath $(BUILD))
# With paths made relative, every checkout and build directory shares one cache.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1

.PHONY: all modules setup demo test unit-test lab-test lint bench clean
.NOTPARALLEL:

all: $(BUILD)/build.ninja
	@cmake $(BUILD) >/dev/null
	ninja -C $(BUILD) -j$(JOBS) $(TARGETS)

$(BUILD)/build.ninja:
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold \
		-DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache

modules:
	JOBS=$(JOBS) lab/build-modules $(KERNEL)

clean:
	rm -rf $(BUILD)
