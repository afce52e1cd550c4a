// ecsm-admin: the operator's work on the key store, the master key, tokens and policy files.
#include <array>
#include <iostream>
#include <string>
#include <vector>

#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "access/access_policy.h"
#include "access/token.h"
#include "ecsmd/store_flags.h"
#include "keys/maintenance.h"
#include "keys/master_key.h"
#include "support/core_dumps.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

absl::StatusOr<StoreLocation> ExistingLocation() {
  ECSM_ASSIGN_OR_RETURN(StoreLocation location, StoreLocationFromFlags());
  ECSM_RETURN_IF_ERROR(CheckStoreIsCurrent(location));
  return location;
}

absl::StatusOr<std::unique_ptr<KeyStore>> ExistingKeyStore() {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, ExistingLocation());
  return KeyStore::Open(Engine(), location);
}

absl::StatusOr<StoreLocation> LocationWithMasterKey() {
  ECSM_ASSIGN_OR_RETURN(StoreLocation location, StoreLocationFromFlags());
  if (!location.embedded() && location.master_key_file.empty()) {
    return absl::InvalidArgumentError("PostgreSQL needs --master_key_file");
  }
  return location;
}

absl::Status Report(const absl::StatusOr<Survey>& survey, const char* verb) {
  ECSM_RETURN_IF_ERROR(survey.status());
  std::cout << verb << ' ' << survey->keys << " keys\n";
  for (const absl::Status& fault : survey->unreadable) std::cerr << fault.message() << '\n';
  if (survey->unreadable.empty()) return absl::OkStatus();
  return absl::DataLossError(absl::StrFormat("%d keys cannot be read", survey->unreadable.size()));
}

absl::Status RunNewToken(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const std::string token, NewToken());
  std::cout << "token: " << token << "\nhash: " << HashToken(token) << '\n';
  return absl::OkStatus();
}

absl::Status RunHashToken(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const SecretString input, ReadTextFile("/dev/stdin"));
  const std::string_view token = Trimmed(input.Reveal());
  if (token.empty() || token.find_first_of(" \t\r\n") != std::string_view::npos) {
    return absl::InvalidArgumentError("standard input must hold one token and nothing else");
  }
  std::cout << HashToken(token) << '\n';
  return absl::OkStatus();
}

absl::Status RunCheckPolicy(const std::string& file) {
  ECSM_ASSIGN_OR_RETURN(const SecretString text, ReadTextFile(file));
  const absl::StatusOr<AccessPolicy> policy = AccessPolicy::Parse(text.Reveal());
  if (!policy.ok()) return Prefixed(file + ": ", policy.status());
  std::cout << "the policy is valid, with " << policy->identities() << " identities\n";
  return absl::OkStatus();
}

absl::Status RunInitMasterKey(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  if (location.master_key_file.empty()) ECSM_RETURN_IF_ERROR(MakePrivateFolder(location.data_dir));
  absl::Status made = CreateMasterKeyFile(location.MasterKeyFile());
  if (!made.ok() && !absl::IsAlreadyExists(made)) return made;
  ECSM_ASSIGN_OR_RETURN(const auto keys, ReadMasterKeyFile(location.MasterKeyFile()));
  std::cout << (made.ok() ? "made" : "kept") << " master key " << keys.back().id() << " in "
            << location.MasterKeyFile().string() << '\n';
  return absl::OkStatus();
}

absl::Status RunAddMasterKey(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  ECSM_RETURN_IF_ERROR(AddMasterKey(location.MasterKeyFile()));
  ECSM_ASSIGN_OR_RETURN(const auto keys, ReadMasterKeyFile(location.MasterKeyFile()));
  std::cout << "added master key " << keys.back().id() << " to "
            << location.MasterKeyFile().string()
            << "; once every server has this file, run rotate-master-key\n";
  return absl::OkStatus();
}

absl::Status RunRotateMasterKey(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<KeyStore> key_store, ExistingKeyStore());
  ECSM_ASSIGN_OR_RETURN(const std::string id, key_store->sealer().NewestMasterKeyId());
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, StoreLocationFromFlags());
  ECSM_ASSIGN_OR_RETURN(const auto keys, ReadMasterKeyFile(location.MasterKeyFile()));
  if (keys.size() == 1) {
    return absl::FailedPreconditionError("the file has only one master key; run add-master-key");
  }
  ECSM_RETURN_IF_ERROR(Report(RotateMasterKey(*key_store), "sealed"));
  std::cout << "the store now needs only master key " << id << ", the last in the file\n";
  return absl::OkStatus();
}

absl::Status RunBackup(const std::string& file) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, ExistingLocation());
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenStore(location));
  ECSM_ASSIGN_OR_RETURN(const size_t keys, Backup(*store, file));
  std::cout << "saved " << keys << " keys; restoring them needs the master key file too\n";
  return absl::OkStatus();
}

absl::Status RunRestore(const std::string& file) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  ECSM_RETURN_IF_ERROR(Restore(Engine(), file, location));
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<KeyStore> key_store, ExistingKeyStore());
  return Report(CheckStore(*key_store), "restored");
}

absl::Status RunCheckStore(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<KeyStore> key_store, ExistingKeyStore());
  return Report(CheckStore(*key_store), "checked");
}

struct Command {
  const char* name;
  bool takes_file;
  absl::Status (*run)(const std::string& file);
  const char* help;
};

constexpr auto kCommands = std::to_array<Command>({
    {"new-token", false, RunNewToken, "print a new token, and its hash for the policy"},
    {"hash-token", false, RunHashToken, "print the hash of the token on standard input"},
    {"check-policy", true, RunCheckPolicy, "check a policy file"},
    {"init-master-key", false, RunInitMasterKey, "make the master key file, unless it exists"},
    {"add-master-key", false, RunAddMasterKey, "append a new key to the master key file"},
    {"rotate-master-key", false, RunRotateMasterKey, "seal the store with the file's last key"},
    {"backup", true, RunBackup, "copy the store, still sealed, to a new file"},
    {"restore", true, RunRestore, "copy a backup into an empty store"},
    {"check-store", false, RunCheckStore, "open every key, and name those that are damaged"},
});

std::string Usage() {
  std::string usage = "usage: ecsm-admin COMMAND [FILE] [the store flags of ecsmd]\n";
  for (const Command& command : kCommands) {
    absl::StrAppendFormat(&usage, "\n  %-19s %s",
                          command.name + std::string(command.takes_file ? " FILE" : ""),
                          command.help);
  }
  return usage;
}

int Main(int argc, char** argv) {
  ForbidCoreDumps();
  absl::SetProgramUsageMessage(Usage());
  absl::FlagsUsageConfig config;
  config.contains_help_flags = [](absl::string_view file) {
    return absl::EndsWith(file, "store_flags.cc");
  };
  absl::SetFlagsUsageConfig(config);
  const std::vector<char*> words = absl::ParseCommandLine(argc, argv);

  for (const Command& command : kCommands) {
    if (words.size() != (command.takes_file ? 3 : 2) || std::string(words[1]) != command.name) {
      continue;
    }
    const absl::Status status = command.run(words.back());
    if (!status.ok()) std::cerr << "ecsm-admin: " << status.message() << '\n';
    return status.ok() ? 0 : 1;
  }
  std::cerr << Usage() << '\n';
  return 2;
}

}  // namespace
}  // namespace ecsm::server

int main(int argc, char** argv) { return ecsm::server::Main(argc, argv); }
