// A string is accepted exactly when it is the DER that OpenSSL writes for two numbers that fit, and
// whatever is accepted is written back unchanged.
#include <openssl/ecdsa.h>

#include "fuzz/input.h"
#include "scheme/signature_format.h"

namespace ecsm::test {
namespace {

bool IsStrictDer(const Bytes& der, size_t width) {
  const uint8_t* next = der.data();
  const std::shared_ptr<ECDSA_SIG> parsed(
      d2i_ECDSA_SIG(nullptr, &next, static_cast<int64_t>(der.size())), ECDSA_SIG_free);
  if (!parsed) return false;
  const Big r = Big::Of(ECDSA_SIG_get0_r(parsed.get()));
  const Big s = Big::Of(ECDSA_SIG_get0_s(parsed.get()));
  const Big limit = Big(1) << static_cast<int>(8 * width);
  return r < limit && s < limit && OracleDer(r, s) == der;
}

void Check(const FuzzInput& input) {
  if (input.curve.form != CurveForm::kWeierstrass) return;
  const size_t width = input.curve.order_bytes;
  const Big& order = input.oracle().order();
  const bool raw = input.other_form;
  const SignatureFormat format = raw ? SignatureFormat::kRaw : SignatureFormat::kDer;
  const Bytes bytes = input.Against(raw ? Bytes(2 * width) : OracleDer(order - 1, order >> 1));

  Signature signature;
  const bool accepted = DecodeSignatureVartime(bytes, format, width, signature).empty();
  Require(accepted == (raw ? bytes.size() == 2 * width : IsStrictDer(bytes, width)));
  if (accepted) Require(Copy(EncodeSignatureVartime(signature, format, width).view()) == bytes);
}

}  // namespace
}  // namespace ecsm::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size >= 2) ecsm::test::Check(ecsm::test::FuzzInput({data, size}));
  return 0;
}
