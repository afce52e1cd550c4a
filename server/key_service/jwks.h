// GET /v1/keys/NAME/jwks.json. It needs no credential, so it tells nothing of unpublished keys.
#pragma once

#include "http/http_server.h"
#include "keys/keyring.h"

namespace ecsm::server {

void AddJwksRoute(HttpServer& http, Keyring& keyring);

}  // namespace ecsm::server
