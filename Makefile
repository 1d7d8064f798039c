# Every target creates the environments that it needs under .deps/.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DELETE_ON_ERROR:

BUILD ?= build
TARGETS ?= podium
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
PREFIX ?= $(HOME)/.local

TOOLCHAIN := $(CURDIR)/.deps/build
DEV := $(CURDIR)/.deps/dev
PEERS := $(CURDIR)/.deps/peers
SERVERS := $(CURDIR)/.deps/servers
NODE := $(CURDIR)/.deps/node
CMAKE := PATH="$(TOOLCHAIN)/bin:$$PATH" cmake
NPM := cd web && PATH="$(NODE)/bin:$$PATH" npm --loglevel=error
WEB_FILES = $(shell find web/src) web/index.html web/build.mjs web/tsconfig.json
CXX_FILES = $(shell find src tests bench -name '*.cc' -o -name '*.h')
export PODIUM := $(abspath $(BUILD))/podium

.PHONY: all demo test soak browser lint format peers interop interop-full bench clean
.PHONY: sanitize sanitize-address sanitize-thread fuzz

all: .deps/console/index.html $(BUILD)/build.ninja
	@$(CMAKE) --build $(BUILD) --parallel $(JOBS) --target $(TARGETS)

demo: all
	@tools/demo.sh "$(PODIUM)" "$(BUILD)/demo" "$(TOOLCHAIN)/bin/curl"

.PHONY: install package release-test
DISTRIBUTE := "$(TOOLCHAIN)/bin/python" tools/distribute.py --build $(BUILD)

install: all
	@$(DISTRIBUTE) --install "$(PREFIX)"

package: all .deps/package/.ready
	@$(DISTRIBUTE) --package-with .deps/package/bin/rattler-build

release-test: package .deps/release/.ready
	.deps/release/bin/python -m pytest --quiet --numprocesses $(JOBS) tests/release

.deps/package/.ready .deps/release/.ready: .deps/%/.ready: tools/envs/%.yml
	@tools/create-env.sh $< "$(CURDIR)/$(@D)"
	@touch $@

test: all .deps/dev/.ready
	@$(CMAKE) --build $(BUILD) --parallel $(JOBS) --target unit_tests
	"$(TOOLCHAIN)/bin/ctest" --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error
	"$(DEV)/bin/python" -m pytest --quiet --numprocesses $(JOBS) tests/e2e

soak: all .deps/dev/.ready
	@$(CMAKE) --build $(BUILD) --target disk_shim
	PYTHONPATH=tests "$(DEV)/bin/python" -m faults $(SOAK)

browser: all .deps/dev/.playwright
	@tools/install-chromium.sh
	"$(DEV)/bin/python" -m pytest --quiet tests/browser

lint: $(BUILD)/build.ninja web/node_modules/.ready .deps/dev/.ready .deps/peers/.ready
	@"$(DEV)/bin/clang-format" --dry-run --Werror $(CXX_FILES)
	$(NPM) run lint
	"$(DEV)/bin/ruff" check
	"$(DEV)/bin/ruff" format --check
	"$(DEV)/bin/mypy" --python-executable "$(PEERS)/bin/python"
	"$(DEV)/bin/python" tools/tidy.py --build $(BUILD) --jobs $(JOBS)

format: .deps/dev/.ready web/node_modules/.ready
	$(NPM) run format
	@"$(DEV)/bin/clang-format" -i $(CXX_FILES)
	"$(DEV)/bin/ruff" format

peers: .deps/peers/.jars .deps/servers/.node .deps/valkey/.ready .deps/trino/.ready

interop: SELECT := -m "not long"
interop interop-full: all peers
	@$(CMAKE) --build $(BUILD) --parallel $(JOBS) --target store_test
	"$(PEERS)/bin/python" -m pytest --quiet $(SELECT) tests/interop

bench: all .deps/peers/.ready .deps/servers/.ready .deps/feast/.ready .deps/pathway/.ready
	@$(CMAKE) --build $(BUILD) --target load_generator
	"$(PEERS)/bin/python" -m bench --podium "$(PODIUM)" --work $(BUILD)/bench $(BENCH)

sanitize: sanitize-address sanitize-thread

sanitize-address sanitize-thread: sanitize-%: $(BUILD)/%/build.ninja .deps/dev/.ready
	@PATH="$(TOOLCHAIN)/bin:$$PATH" tools/sanitize.sh $* $(BUILD)/$* $(JOBS)

fuzz: $(BUILD)/address/build.ninja
	@$(CMAKE) --build $(BUILD)/address --parallel $(JOBS) --target fuzzers
	@tools/fuzz.sh $(BUILD)/address $(FUZZ_SECONDS) $(FUZZERS)

clean:
	rm -rf $(BUILD)

$(BUILD)/build.ninja: .deps/build/.ready
	@$(CMAKE) --preset release -B $(BUILD) --log-level=WARNING >/dev/null
	@touch $@

$(BUILD)/address/build.ninja $(BUILD)/thread/build.ninja: .deps/build/.ready .deps/sanitize/.ready
	@$(CMAKE) --preset $(notdir $(@D)) -B $(@D) --log-level=WARNING >/dev/null
	@touch $@

.deps/sanitize/.ready: tools/envs/sanitize.yml
	@tools/create-env.sh $< "$(CURDIR)/.deps/sanitize"
	@touch $@

.deps/build/.ready: environment.yml tools/fetch-duckdb-header.sh
	@tools/create-env.sh $< "$(TOOLCHAIN)"
	@tools/fetch-duckdb-header.sh "$(TOOLCHAIN)"
	@touch $@

.deps/node/.ready: tools/envs/node.yml
	@tools/create-env.sh $< "$(NODE)"
	@touch $@

web/node_modules/.ready: .deps/node/.ready web/package.json web/package-lock.json
	@$(NPM) ci
	@touch $@

.deps/console/index.html: web/node_modules/.ready $(WEB_FILES)
	@$(NPM) run --silent build -- "$(CURDIR)/$(@D)"

.deps/dev/.playwright: .deps/dev/.ready tools/envs/browser.txt
	@"$(DEV)/bin/python" -m pip install --quiet --requirement tools/envs/browser.txt
	@touch $@

.deps/dev/.ready: tools/envs/dev.yml
	@tools/create-env.sh $< "$(DEV)"
	@touch $@

.deps/peers/.ready: tools/envs/peers.yml tools/envs/peers.txt
	@tools/create-env.sh $< "$(PEERS)"
	@"$(PEERS)/bin/python" -m pip install --quiet --requirement tools/envs/peers.txt
	@touch $@

.deps/servers/.ready: tools/envs/servers.yml
	@tools/create-env.sh $< "$(SERVERS)"
	@touch $@

.deps/feast/.ready .deps/pathway/.ready: .deps/%/.ready: tools/envs/%.yml tools/envs/%.txt
	@tools/create-env.sh $< "$(CURDIR)/$(@D)"
	@$(@D)/bin/python -m pip install --quiet --requirement tools/envs/$*.txt
	@touch $@

.deps/valkey/.ready: tools/envs/valkey.yml
	@tools/create-env.sh $< "$(CURDIR)/.deps/valkey"
	@touch $@

.deps/servers/.node: .deps/servers/.ready
	@PATH="$(SERVERS)/bin:$$PATH" npm install --silent --ignore-scripts --no-audit --no-fund \
	  --no-package-lock --no-update-notifier --prefix "$(SERVERS)/share/podium-node" \
	  @segment/analytics-node@3.1.0
	@touch $@

.deps/trino/.ready: tools/envs/trino.yml
	@tools/create-env.sh $< "$(CURDIR)/.deps/trino"
	@touch $@

.deps/peers/.jars: .deps/peers/.ready tools/fetch-jars.sh tests/interop/reference_catalog/pom.xml
	@tools/fetch-jars.sh "$(PEERS)"
	@touch $@
