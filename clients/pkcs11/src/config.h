// The settings, from the configuration file and the environment. docs/pkcs11.md describes them.
#pragma once

#include <string>
#include <vector>

#include "cryptoki.h"

namespace ecsm::pkcs11 {

struct Url {
  std::string text;
  std::string socket_path;  // Either this, or the host and the port.
  std::string host;
  std::string port;
  bool tls = false;
};

// Each slot of the settings makes two, since some programs fail on a token with a 25519 key.
struct Slot {
  std::string label;
  std::string prefix;
  bool for_25519 = false;
};

// Paths are absolute, since a daemon changes its directory.
struct Config {
  std::vector<Url> urls;
  std::vector<Slot> slots;  // None without a URL.
  std::string ca_file;
  std::string client_cert;
  std::string client_key;
  std::string server_name;
  std::string token_file;
  std::string log;
  bool login_required = false;
  Clock::duration timeout = std::chrono::seconds(5);
};

Config ReadConfig();

// The text of a file of at most 64 KiB.
SecretString ReadSmallFile(const std::string& path);

}  // namespace ecsm::pkcs11
