# Each target installs what it is missing.
#
#   make run [ARGS=...]        build ecsmd and serve
#   make build [TARGETS=...]   build everything, or some CMake targets, into build/bin
#   make test                  test-cpp, then test-python [PYTEST_ARGS=...]
#   make verify [CHECKS=...]   test, then the checks of docs/verification.md; with CHECKS, only those
#   make fuzz [FUZZ_SECONDS=]  each fuzzer, for ten minutes
#   make test-deploy           the chart, dashboard and alerts, on real Kubernetes and Prometheus
#   make test-compose          the image and compose.yaml; needs Docker
#   make bench [ARGS=...]      time the core beside its peers; without ARGS, rewrite docs/benchmarks.md
#   make loadtest [ARGS=...]   load a server of its own, and write build/loadtest/report.html
#   make load-tools            ghz and locust, in .deps/venv, for docs/modes.md
#   make studies [ARGS=...]    reproduce the five papers; without ARGS, redraw the plots of docs/studies.md
#   make mpi                   add Open MPI to the build, for Gunner's study
#   make deps-vault            add HashiCorp Vault, as a peer in the tests and the load tests; needs conda
#   make deps-http-clients     add that, and the stock clients of the AWS KMS and Vault tests
#   make deps-pkcs11           add Debian's nginx, OpenSSH, SoftHSM2 and others, for the PKCS#11 and SSH tests
#   make install [PREFIX=...]  the programs, the PKCS#11 module and the core library; install-server, the first
#   make archive               build/ecsm-VERSION-linux-ARCH.tar.gz, which runs from any folder
#   make lint [CHECKS=...]     the formatters and linters named in scripts/lint.sh; FILES=... narrows tidy
#   make venv                  the Python client and its command line, in .deps/venv
#   make clean                 remove the build; the dependencies in .deps stay

# Where dependencies come from: conda (conda-forge, into ECSM_DEPS) or apt (Debian or Ubuntu).
ECSM_ROUTE ?= $(if $(shell command -v micromamba || command -v mamba || command -v conda),conda,apt)
ECSM_DEPS ?= $(CURDIR)/.deps
BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
DOCKER ?= docker
COMPOSE ?= $(DOCKER) compose
VENV := .deps/venv

ifeq ($(ECSM_ROUTE),conda)
  TOOLS := $(ECSM_DEPS)/build/bin/
  TOOLCHAIN := -DCMAKE_PREFIX_PATH="$(ECSM_DEPS)/build" -DCMAKE_CXX_COMPILER="$(TOOLS)g++" \
    -DCMAKE_MAKE_PROGRAM="$(TOOLS)ninja"
  TEST_PATH = $(ECSM_DEPS)/test/bin
  PYTHON := $(ECSM_DEPS)/test/bin/python3
  PYTHON_DEPS := deps-test
else
  TOOLS := /usr/bin/
  TEST_PATH = $(shell pg_config --bindir)
  PYTHON := /usr/bin/python3
  # Not deps-test, whose PostgreSQL would start a server on the machine of someone who wants the command.
  PYTHON_DEPS := deps-python
endif
TEST_ENV = PATH="$(CURDIR)/$(VENV)/bin:$(TEST_PATH):$(ECSM_DEPS)/deploy/bin:$(ECSM_DEPS)/vault/bin:$(ECSM_DEPS)/cosign/bin:$$PATH" \
  ECSMD="$(abspath $(BUILD))/bin/ecsmd"

.PHONY: build run bench studies mpi peers loadtest load-tools test test-cpp test-python test-deploy test-compose
.PHONY: verify fuzz install install-server archive lint venv clean deps-deploy deps-vault deps-http-clients
.PHONY: deps-lint deps-pkcs11
.NOTPARALLEL:

build: $(BUILD)/build.ninja
	"$(TOOLS)cmake" --build $(BUILD) --parallel $(JOBS) $(if $(TARGETS),--target $(TARGETS))

run: TARGETS = ecsmd
run: build
	exec $(BUILD)/bin/ecsmd $(ARGS)

test: test-cpp test-python

test-cpp: build deps-test
	$(TEST_ENV) "$(TOOLS)ctest" --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

# The manual's examples use grpcurl. conda-forge has it; Debian 12 does not, but Go can build it.
GRPCURL = $(if $(filter apt,$(ECSM_ROUTE)),$(if $(shell command -v go),$(VENV)/bin/grpcurl))

# Many tests wait for a lease or a deadline, so there is one more process than there are CPUs.
test-python: build deps-test venv $(GRPCURL) $(if $(shell command -v go),load-tools)
	$(TEST_ENV) python -m pytest --quiet core/bench/tests
	$(TEST_ENV) pytest --quiet --numprocesses $$(($(JOBS) + 1)) --dist loadfile $(PYTEST_ARGS)

verify: $(if $(CHECKS),,test) $(BUILD)/build.ninja deps-test venv
	$(TEST_ENV) BUILD=$(BUILD) JOBS=$(JOBS) ECSM_DEPS="$(ECSM_DEPS)" scripts/verify.sh $(CHECKS)

fuzz:
	$(MAKE) verify CHECKS="fuzz fuzz-server" FUZZ_SECONDS=$(or $(FUZZ_SECONDS),600)

test-deploy: deps-deploy deps-test build venv
	$(TEST_ENV) pytest deploy/tests $(PYTEST_ARGS)

test-compose: venv
	$(COMPOSE) build ecsmd ghz locust
	$(TEST_ENV) ECSM_DOCKER="$(DOCKER)" ECSM_COMPOSE="$(COMPOSE)" \
	  pytest deploy/tests/test_compose.py

load-tools: venv $(VENV)/bin/ghz
	$(VENV)/bin/pip install --quiet --requirement loadtest/requirements.txt

loadtest: TARGETS = ecsmd ecsm-load ecsm-pkcs11 pkcs11-bench
loadtest: build load-tools
	@command -v h2load >/dev/null || scripts/setup.sh apt h2load
	$(TEST_ENV) ECSM_DEPS="$(ECSM_DEPS)" \
	  python -m loadtest.sweep --bin-dir $(BUILD)/bin --out $(BUILD)/loadtest $(ARGS)

# The best back end with lanes, if any, whose multiplications are counted for the floors.
LANES = $(shell grep -qw avx512ifma /proc/cpuinfo && echo ifma || grep -owm1 avx2 /proc/cpuinfo)

bench: TARGETS = ecsm-bench $(LANES:%=ecsm-count-%)
bench: build peers
	$(if $(LANES),$(BUILD)/bin/ecsm-count-$(LANES) >$(BUILD)/counts.json)
	$(BUILD)/bin/ecsm-bench --peers="$(ECSM_DEPS)/peers" $(if $(LANES),--counts=$(BUILD)/counts.json) \
	  --rounds=45 --slice_micros=500 --json=$(BUILD)/bench.json $(ARGS)
ifeq ($(ARGS),)
	$(VENV)/bin/pip install --quiet --requirement core/bench/requirements.txt
	$(VENV)/bin/python -m core.bench.publish $(BUILD)/bench.json docs/benchmarks.md
endif

STUDIES = $(BUILD)/bin/ecsm-bench studies --peers="$(ECSM_DEPS)/peers,$(ECSM_DEPS)/peers/studies"

studies: TARGETS = ecsm-bench
studies: build peers
ifeq ($(ARGS),)
	for run in 1 2 3; do $(STUDIES) >$(BUILD)/studies-$$run.md && cat $(BUILD)/studies-$$run.md || exit; done
	$(VENV)/bin/pip install --quiet --requirement core/bench/requirements.txt
	$(VENV)/bin/python -m core.studies.plots $(BUILD)/studies-[123].md docs
else
	$(STUDIES) $(ARGS)
endif

mpi: deps-mpi $(BUILD)/build.ninja
	"$(TOOLS)cmake" -DECSM_MPI_PREFIX="$(ECSM_DEPS)/mpi" $(BUILD)

peers: deps-build deps-bench venv
	PKG_CONFIG_PATH="$(ECSM_DEPS)/bench/lib/pkgconfig" $(MAKE) -C core/bench/peers OUT="$(ECSM_DEPS)/peers" \
	  CXX="$(TOOLS)g++" PKG_CONFIG="$(TOOLS)pkg-config" PIP="$(CURDIR)/$(VENV)/bin/pip" \
	  $(if $(filter conda,$(ECSM_ROUTE)),LIBRARIES="$(ECSM_DEPS)/bench")

$(VENV)/bin/ghz: | venv
	@command -v go >/dev/null || { echo "building ghz needs Go on PATH" >&2; exit 1; }
	GOBIN="$(CURDIR)/$(VENV)/bin" go install github.com/bojand/ghz/cmd/ghz@v0.120.0

$(VENV)/bin/grpcurl: | venv
	GOBIN="$(CURDIR)/$(VENV)/bin" go install github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.9.3

install-server: TARGETS = ecsmd ecsm-admin
install archive: TARGETS = ecsmd ecsm-admin ecsm-pkcs11

install: build
	"$(TOOLS)cmake" --install $(BUILD) --prefix "$(PREFIX)"

install-server: build
	"$(TOOLS)cmake" --install $(BUILD) --prefix "$(PREFIX)" --component server

archive: build
	"$(TOOLS)cpack" --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

lint: $(BUILD)/build.ninja deps-lint
	"$(TOOLS)cmake" --build $(BUILD) --target ecsm_generated
	$(TEST_ENV) BUILD=$(BUILD) JOBS=$(JOBS) scripts/lint.sh $(CHECKS)

venv: $(VENV)/installed

clean:
	rm -rf $(BUILD)

deps-%:
	@scripts/setup.sh $(ECSM_ROUTE) $* "$(ECSM_DEPS)/$*"

deps-deploy:
	@scripts/setup.sh conda deploy "$(ECSM_DEPS)/deploy"
	@scripts/setup.sh promtool "$(ECSM_DEPS)/deploy/bin"

deps-lint: venv
	$(VENV)/bin/pip install --quiet --requirement scripts/deps/lint.txt --requirement loadtest/requirements.txt

deps-vault:
	@scripts/setup.sh conda vault "$(ECSM_DEPS)/vault"

deps-http-clients: deps-vault venv
	@scripts/setup.sh conda cosign "$(ECSM_DEPS)/cosign"
	@scripts/setup.sh cast "$(VENV)/bin"
	$(VENV)/bin/pip install --quiet --requirement scripts/deps/http-clients.txt

deps-pkcs11: venv
	@scripts/setup.sh apt pkcs11
	@scripts/setup.sh nginx "$(VENV)/bin"
	@scripts/setup.sh sshd "$(VENV)/bin"

$(BUILD)/build.ninja: | deps-build
	"$(TOOLS)cmake" -S . -B $(BUILD) -G Ninja $(TOOLCHAIN) $(CMAKE_ARGS)

$(VENV)/installed: clients/python/pyproject.toml $(wildcard proto/ecsm/v1/*.proto) | $(PYTHON_DEPS)
	"$(PYTHON)" -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable "clients/python[test,lint]"
	touch $@
