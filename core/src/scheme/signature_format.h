// ECDSA signatures as bytes. They are public.
#pragma once

#include <string_view>

#include "ecsm/operations.h"
#include "kernels/kernel.h"

namespace ecsm {

struct Signature {
  Words r, s;
};

using SignatureBytes = decltype(SignOp::signature);

SignatureBytes EncodeSignatureVartime(const Signature& signature, SignatureFormat format,
                                      size_t order_bytes);

// Takes strict DER only. Returns why the bytes are malformed, or nothing.
std::string_view DecodeSignatureVartime(ByteView bytes, SignatureFormat format, size_t order_bytes,
                                        Signature& signature);

}  // namespace ecsm
