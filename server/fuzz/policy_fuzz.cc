// Any text is refused as bad input, or is a policy that knows no empty credential.
#include <cstdlib>

#include "access/access_policy.h"
#include "access/token.h"
#include "ecsm/bytes.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto policy = ecsm::server::AccessPolicy::Parse(ecsm::AsText({data, size}));
  if (!policy.ok()) {
    if (!absl::IsInvalidArgument(policy.status())) std::abort();
    return 0;
  }
  if (policy->ForToken(ecsm::server::Sha256("")).ok() ||
      policy->ForCertificate(ecsm::server::NamesMeantBy("")).ok()) {
    std::abort();
  }
  return 0;
}
