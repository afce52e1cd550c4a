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
  const std::string no_name[] = {""};
  if (policy->ForTokenHash(ecsm::server::HashToken("")).ok() ||
      policy->ForCertificate(no_name).ok()) {
    std::abort();
  }
  return 0;
}
