// GET /v1/keys/NAME/jwks.json. It needs no credential, so it tells nothing of unpublished keys.
#pragma once

#include "doors/http/pages.h"
#include "keys/keyring.h"

namespace ecsm::server {

Page JwksPage(Keyring& keyring);

}  // namespace ecsm::server
