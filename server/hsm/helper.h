// The process in which a vendor's module runs: this program, started again for one request.
//
// A module may hang, crash, or change the libraries that it shares with its host. SoftHSM2, for
// one, replaces OpenSSL's source of random numbers. It also keeps the PIN and what it decrypted
// wherever it likes. None of that may happen in the process that holds the keys.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "hsm/key_uri.h"
#include "support/text.h"

namespace ecsm::server {

enum class HsmRequest : char { kFindKey, kWrap, kUnwrap };

// When to give the token the PIN, going by what the token says of earlier logins.
enum class PinCaution : char { kUnlessAnyFailed, kUnlessLastTry };

// Waits for at most 20 seconds. Failures are those of Token and of wrapping.h.
absl::StatusOr<SecretString> AskHsmHelper(const KeyUri& uri, PinCaution caution, HsmRequest request,
                                          std::string_view input);

// A program that calls AskHsmHelper starts its `main` with this. In a helper, it never returns.
void ServeIfHsmHelper(int argc, char** argv);

}  // namespace ecsm::server
