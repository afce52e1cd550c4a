// Writes Vault's answers.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "doors/http/message.h"
#include "keys/stored_key.h"

namespace ecsm::server {

// Vault's envelope around `data`, which is JSON.
HttpResponse VaultSuccess(std::string_view data, std::span<const std::string> warnings = {},
                          std::string_view mount_type = "transit");
// With no message the list of errors is empty, which clients take for "there is none".
HttpResponse VaultError(int status, std::string_view message = {});
HttpResponse VaultError(const absl::Status& status);
// With the fields as Vault spells them.
std::string VaultMessage(const absl::Status& status);

// A server that is not serving calls itself sealed.
HttpResponse VaultHealth(int status, bool serving);
HttpResponse VaultSealStatus(bool serving);
HttpResponse VaultInitStatus();
HttpResponse VaultLeader();
HttpResponse VaultToken(std::string_view token, std::string_view identity);

// `name` is the key's within its mount.
std::string TransitKeyData(const StoredKey& key, std::string_view name);
std::string TransitListData(std::span<const std::string> names);

}  // namespace ecsm::server
