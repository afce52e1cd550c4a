// Between CryptoService's messages and the service's plain types.
#pragma once

#include "ecsm/v1/crypto_service.pb.h"
#include "service/capabilities.h"
#include "service/requests.h"

namespace ecsm::server {

// These give views of the message.
SentKey FromMessage(const v1::PrivateKey& key);
SentKey FromMessage(const v1::PublicKey& key);
Request FromMessage(const v1::Operation& operation);

// Sets the response that goes with `request`, or the error.
void WriteResult(const Request& request, const Outcome& outcome, v1::Result& result);

v1::GetCapabilitiesResponse Describe(const Capabilities& capabilities, int workers);

}  // namespace ecsm::server
