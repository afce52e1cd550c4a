// What ECDSA signing and verification share (FIPS 186-5, section 6.4).
#pragma once

#include "scheme/context.h"
#include "scheme/signature_format.h"

namespace ecsm {

// The digest as an integer modulo the order.
Result<Words> DigestScalar(const Context& context, const SignedData& data);

// Whether s is above half the order.
bool IsHighVartime(const Words& s, const Words& order);

}  // namespace ecsm
