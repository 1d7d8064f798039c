# Every target creates the environments that it needs under .deps/.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DELETE_ON_ERROR:

BUILD ?= build
TARGETS ?= podium
JOBS ?= $(shell nproc)

TOOLCHAIN := $(CURDIR)/.deps/build
DEV := $(CURDIR)/.deps/dev
CMAKE := PATH="$(TOOLCHAIN)/bin:$$PATH" CCACHE_BASEDIR="$(CURDIR)" CCACHE_NOHASHDIR=1 \
	CCACHE_COMPILERCHECK=content cmake

.PHONY: all clean

all: $(BUILD)/build.ninja
	@$(CMAKE) --build $(BUILD) --parallel $(JOBS) --target $(TARGETS)

clean:
	rm -rf $(BUILD)

$(BUILD)/build.ninja: .deps/build/.ready
	@$(CMAKE) --preset release -B $(BUILD) --log-level=WARNING >/dev/null
	@touch $@

.deps/build/.ready: environment.yml tools/fetch-duckdb-header.sh
	@tools/create-env.sh $< "$(TOOLCHAIN)"
	@tools/fetch-duckdb-header.sh "$(TOOLCHAIN)"
	@touch $@

.deps/dev/.ready: tools/envs/dev.yml
	@tools/create-env.sh $< "$(DEV)"
	@touch $@
