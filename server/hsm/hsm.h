// Keys in PKCS#11 tokens that wrap and unwrap short secrets. Every call logs in afresh, in a
// process of its own (see helper.h), and may take as long as that does.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hsm/helper.h"
#include "hsm/key_uri.h"
#include "support/text.h"

namespace ecsm::server {

// For one thread at a time. A PIN that a token refuses gives UNAUTHENTICATED, and is not offered
// again until its file changes. An error names the key.
class Hsm {
 public:
  // `uris` has any number of them, with white space between. The first wraps, and any may unwrap.
  // Refusals are noted in `notes_folder`, if there is one, so that they outlast the process.
  static absl::StatusOr<Hsm> Create(std::string_view uris, std::filesystem::path notes_folder);

  bool empty() const { return uris_.empty(); }
  // For a person who has checked the PIN: offers it once, whatever was refused before.
  void DisregardEarlierRefusals() { disregard_refusals_ = true; }

  // Whether the key that wraps is there.
  absl::Status Check();
  absl::StatusOr<std::string> Wrap(std::string_view secret);
  // DATA_LOSS if every key was reached, and none unwraps it.
  absl::StatusOr<SecretString> Unwrap(std::string_view wrapped);

 private:
  Hsm() = default;

  absl::StatusOr<SecretString> Ask(const KeyUri& uri, HsmRequest request, std::string_view input);
  absl::StatusOr<SecretString> AskFirst(HsmRequest request, std::string_view input);
  std::filesystem::path NoteOn(const std::filesystem::path& pin_file) const;
  std::string RefusedVersion(const std::filesystem::path& pin_file) const;

  std::vector<KeyUri> uris_;
  std::filesystem::path notes_folder_;
  bool disregard_refusals_ = false;
  std::map<std::filesystem::path, std::string> refused_;  // The version of each PIN file.
};

}  // namespace ecsm::server
