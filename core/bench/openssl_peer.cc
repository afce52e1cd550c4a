// OpenSSL behind the plug-in interface.
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include <string>

#include "peer.h"
#include "peers/task.h"

namespace ecsm::peer {
namespace {

template <typename T, void (*kFree)(T*)>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { kFree(pointer); })>;
using Context = Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Number = Owned<BIGNUM, BN_free>;
using Signature = Owned<ECDSA_SIG, ECDSA_SIG_free>;

bool Is25519(const std::string& curve) { return curve.ends_with("25519"); }

Context ContextFor(const std::string& curve) {
  return Context(
      EVP_PKEY_CTX_new_from_name(nullptr, Is25519(curve) ? curve.c_str() : "EC", nullptr));
}

BIGNUM* NewNumber(const uint8_t* bytes, size_t size) {
  return BN_bin2bn(bytes, static_cast<int>(size), nullptr);
}

Bytes BigEndian(const BIGNUM* number, size_t width) {
  Bytes bytes(width);
  Require(BN_bn2binpad(number, bytes.data(), static_cast<int>(width)) > 0);
  return bytes;
}

Key Import(const std::string& curve, PeerBytes point, PeerBytes scalar = {}) {
  const Owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder(OSSL_PARAM_BLD_new());
  const Number number(NewNumber(scalar.data, scalar.size));
  OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data, point.size);
  if (!Is25519(curve)) {
    OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
    if (scalar.size > 0)
      OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_PRIV_KEY, number.get());
  } else if (scalar.size > 0) {
    OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PRIV_KEY, scalar.data,
                                     scalar.size);
  }
  const Owned<OSSL_PARAM, OSSL_PARAM_free> parameters(OSSL_PARAM_BLD_to_param(builder.get()));
  const Context context = ContextFor(curve);
  EVP_PKEY* key = nullptr;
  Require(EVP_PKEY_fromdata_init(context.get()) == 1);
  Require(EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_KEYPAIR, parameters.get()) == 1);
  return Key(key);
}

Bytes Octets(const Key& key, const char* name) {
  Bytes bytes(1 + 2 * kMaxElementBytes);
  size_t size = 0;
  Require(EVP_PKEY_get_octet_string_param(key.get(), name, bytes.data(), bytes.size(), &size) == 1);
  bytes.resize(size);
  return bytes;
}

Task Generating(const std::string& curve, Cases cases) {
  const std::shared_ptr<EVP_PKEY_CTX> context = ContextFor(curve);
  Require(EVP_PKEY_keygen_init(context.get()) == 1);
  if (!Is25519(curve)) Require(EVP_PKEY_CTX_set_group_name(context.get(), curve.c_str()) == 1);
  return ForEachCase(
      cases, [](const PeerCase&) { return Key(); },
      [=](const PeerCase&, Key& key) {
        EVP_PKEY* made = nullptr;
        Require(EVP_PKEY_generate(context.get(), &made) == 1);
        key.reset(made);
      },
      [=](const Key& key) {
        const Bytes point = Octets(key, OSSL_PKEY_PARAM_PUB_KEY);
        if (Is25519(curve)) return Join(Octets(key, OSSL_PKEY_PARAM_PRIV_KEY), point);
        BIGNUM* scalar = nullptr;
        Require(EVP_PKEY_get_bn_param(key.get(), OSSL_PKEY_PARAM_PRIV_KEY, &scalar) == 1);
        return Join(BigEndian(Number(scalar).get(), cases[0].private_key.size), point);
      });
}

// A context that is ready for one operation on a case's key, and room for its output.
struct Prepared {
  Prepared(const std::string& curve, const PeerCase& one, int (*init)(EVP_PKEY_CTX*))
      : context(EVP_PKEY_CTX_new(Import(curve, one.public_key, one.private_key).get(), nullptr)) {
    Require(init(context.get()) == 1);
  }

  Context context;
  Bytes bytes = Bytes(2 * kMaxElementBytes + 9);
  size_t size = 0;
  bool valid = false;
};

Task Deriving(const std::string& curve, Cases cases) {
  return ForEachCase(
      cases,
      [&](const PeerCase& one) {
        Prepared p(curve, one, EVP_PKEY_derive_init);
        Require(EVP_PKEY_derive_set_peer_ex(p.context.get(),
                                            Import(curve, one.other_public_key).get(),
                                            /*validate_peer=*/0) == 1);
        return p;
      },
      [](const PeerCase&, Prepared& p) {
        p.size = p.bytes.size();
        EVP_PKEY_derive(p.context.get(), p.bytes.data(), &p.size);
      },
      [](const Prepared& p) { return Copy({p.bytes.data(), p.size}); });
}

Task EcdsaSigning(const std::string& curve, Cases cases) {
  return ForEachCase(
      cases, [&](const PeerCase& one) { return Prepared(curve, one, EVP_PKEY_sign_init); },
      [](const PeerCase& one, Prepared& p) {
        p.size = p.bytes.size();
        Require(EVP_PKEY_sign(p.context.get(), p.bytes.data(), &p.size, one.data.data,
                              one.data.size) == 1);
      },
      [width = cases[0].private_key.size](const Prepared& p) {
        const uint8_t* der = p.bytes.data();
        const Signature signature(d2i_ECDSA_SIG(nullptr, &der, static_cast<int64_t>(p.size)));
        return Join(BigEndian(ECDSA_SIG_get0_r(signature.get()), width),
                    BigEndian(ECDSA_SIG_get0_s(signature.get()), width));
      });
}

Task EcdsaVerifying(const std::string& curve, Cases cases) {
  return ForEachCase(
      cases,
      [&](const PeerCase& one) {
        Prepared p(curve, one, EVP_PKEY_verify_init);
        const size_t width = one.signature.size / 2;
        const Signature signature(ECDSA_SIG_new());
        ECDSA_SIG_set0(signature.get(), NewNumber(one.signature.data, width),
                       NewNumber(one.signature.data + width, width));
        uint8_t* der = p.bytes.data();
        p.size = i2d_ECDSA_SIG(signature.get(), &der);
        return p;
      },
      [](const PeerCase& one, Prepared& p) {
        p.valid = EVP_PKEY_verify(p.context.get(), p.bytes.data(), p.size, one.data.data,
                                  one.data.size) == 1;
      },
      [](const Prepared& p) { return Bytes{p.valid}; });
}

// OpenSSL 3.0 offers Ed25519 only through a digest context, which each call must start afresh.
Task EdDsa(bool signing, Cases cases) {
  struct Signer {
    Key key;
    Bytes out;
  };
  const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return ForEachCase(
      cases,
      [=](const PeerCase& one) {
        return Signer{Import("Ed25519", one.public_key, one.private_key), Bytes(signing ? 64 : 1)};
      },
      [=](const PeerCase& one, Signer& s) {
        EVP_MD_CTX_reset(context.get());
        if (signing) {
          size_t size = s.out.size();
          EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, s.key.get());
          EVP_DigestSign(context.get(), s.out.data(), &size, one.data.data, one.data.size);
        } else {
          EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, s.key.get());
          s.out[0] = EVP_DigestVerify(context.get(), one.signature.data, one.signature.size,
                                      one.data.data, one.data.size) == 1;
        }
      },
      [](const Signer& s) { return s.out; });
}

std::optional<Task> PrepareTask(std::string_view name, std::string_view operation, Cases cases) {
  const std::string curve(name);
  if (operation == "generate_key") return Generating(curve, cases);
  if (operation == "ecdh") return Deriving(curve, cases);
  if (Is25519(curve)) return EdDsa(operation == "sign", cases);
  return operation == "sign" ? EcdsaSigning(curve, cases) : EcdsaVerifying(curve, cases);
}

const char* Version() { return OpenSSL_version(OPENSSL_VERSION_STRING); }

}  // namespace
}  // namespace ecsm::peer

const PeerPlugin ecsm::bench::kOpenSsl = peer::Plugin<peer::PrepareTask>("OpenSSL", peer::Version);
