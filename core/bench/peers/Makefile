# Builds the plug-ins of `ecsm-bench --peers` into OUT. The project's `make peers` runs this.
# A peer that this machine cannot build is left out, with a line that says so.
PEERS ?= sodium secp256k1 $(if $(shell command -v cargo),aws_lc,without-cargo) \
  $(if $(filter x86_64,$(shell uname -m)),crypto_mb,without-x86-64)
# Never the fastest, so only `make studies` times them.
STUDY_PEERS := nettle mbedtls
# LIBRARIES is where the libraries of scripts/deps/bench.yml are, unless the system has them.
LIBRARY_FLAGS := $(if $(LIBRARIES),-isystem $(LIBRARIES)/include -L$(LIBRARIES)/lib -Xlinker -rpath=$(LIBRARIES)/lib)
IPP_VERSION := 2026.2.0
PLUGIN = "$(CXX)" -std=c++20 -O2 -Wall -Wextra -shared -fPIC -fvisibility=hidden \
  -Wl,--exclude-libs,ALL -Wl,--no-undefined -o $@ $<

.PHONY: all without-cargo without-x86-64
all: $(foreach peer,$(PEERS),$(if $(filter without-%,$(peer)),$(peer),$(OUT)/$(peer).so))
all: $(STUDY_PEERS:%=$(OUT)/studies/%.so)

without-cargo:
	@echo "AWS-LC is left out: building it needs cargo on PATH"
without-x86-64:
	@echo "crypto_mb is left out: it runs on x86-64 only"

$(OUT) $(OUT)/studies:
	mkdir -p $@

$(OUT)/sodium.so: sodium.cc plugin.h task.h | $(OUT)
	$(PLUGIN) $(LIBRARY_FLAGS) -lsodium

$(OUT)/secp256k1.so: secp256k1.cc plugin.h task.h | $(OUT)
	$(PLUGIN) $(LIBRARY_FLAGS) -lsecp256k1 \
	  -DSECP256K1_VERSION=\""$$("$(PKG_CONFIG)" --modversion libsecp256k1)"\"

$(OUT)/studies/nettle.so: nettle.cc plugin.h task.h | $(OUT)/studies
	$(PLUGIN) $(LIBRARY_FLAGS) -lhogweed -lnettle -lgmpxx -lgmp

$(OUT)/studies/mbedtls.so: mbedtls.cc plugin.h task.h | $(OUT)/studies
	$(PLUGIN) $(LIBRARY_FLAGS) -lmbedcrypto

$(OUT)/aws_lc.so: aws_lc.cc plugin.h task.h $(OUT)/aws_lc/libcrypto.a
	$(PLUGIN) -isystem $(OUT)/aws_lc/include $(OUT)/aws_lc/libcrypto.a -pthread

# Cargo works on a copy of the manifest, so that it writes nothing into the source tree.
$(OUT)/aws_lc/libcrypto.a: Cargo.toml
	mkdir -p $(OUT)/aws_lc && cp $< $(OUT)/aws_lc/
	cd $(OUT)/aws_lc && CXX= cargo build --release --package aws-lc-sys --target-dir target
	built=$$(ls -t $(OUT)/aws_lc/target/release/build/aws-lc-sys-*/out/lib*_crypto.a | head -n 1) && \
	  cp -r "$${built%/*}/include" $(OUT)/aws_lc/ && cp "$$built" $@

# For the model of ARM64, with CXX and CC as cross compilers. Cargo only fetches the source.
$(OUT)/arm64/aws_lc.so: aws_lc.cc plugin.h task.h Cargo.toml
	mkdir -p $(@D) && cp Cargo.toml $(@D)/
	crate=$$(cargo metadata --format-version 1 --manifest-path $(@D)/Cargo.toml | \
	  grep -o '[^"]*/aws-lc-sys-[^/"]*/Cargo.toml') && ln -sfn "$${crate%/*}/aws-lc" $(@D)/source
	"$(CMAKE)" -S $(@D)/source -B $(@D)/build --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
	  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER="$(CC)" \
	  -DCMAKE_CXX_COMPILER="$(CXX)" -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_TESTING=OFF \
	  -DBUILD_LIBSSL=OFF -DBUILD_TOOL=OFF -DDISABLE_GO=ON -DDISABLE_PERL=ON \
	  -DDISABLE_CPU_JITTER_ENTROPY=ON
	"$(CMAKE)" --build $(@D)/build --target crypto
	$(PLUGIN) -isystem $(@D)/source/include -isystem $(@D)/build/symbol_prefix_include \
	  $(@D)/build/crypto/libcrypto.a -pthread

# The archive's BIGNUM entry points, which the plug-in never calls, refer to OpenSSL.
$(OUT)/crypto_mb.so: crypto_mb.cc plugin.h task.h $(OUT)/ipp-$(IPP_VERSION)/lib/libcrypto_mb.a
	$(PLUGIN) -isystem $(OUT)/ipp-$(IPP_VERSION)/include/aggregator $(lastword $^) -lcrypto \
	  -DIPP_VERSION=\"$(IPP_VERSION)\"

$(OUT)/ipp-$(IPP_VERSION)/lib/libcrypto_mb.a:
	"$(PIP)" install --quiet --no-deps --ignore-installed --prefix $(OUT)/ipp-$(IPP_VERSION) \
	  ipp-crypto-static==$(IPP_VERSION) ipp-crypto-include==$(IPP_VERSION)
