// ecsm-admin: the operator's work on the key store, the master key, tokens and policy files.
#include <array>
#include <charconv>
#include <iostream>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "access/access_policy.h"
#include "access/token.h"
#include "ecsmd/store_flags.h"
#include "ecsmd/usage.h"
#include "hsm/helper.h"
#include "key_formats/key_name.h"
#include "keys/backup.h"
#include "keys/maintenance.h"
#include "keys/master_key_file.h"
#include "support/core_dumps.h"
#include "support/files.h"
#include "support/status_macros.h"

ABSL_FLAG(std::string, key, "",
          "With restore: brings back this one key, into a store that may be in use.");
ABSL_FLAG(bool, final_backup, false,
          "With restore: the backup was made after its store's last change, as when moving to "
          "another database. Version numbers then go on without a leap.");
ABSL_FLAG(std::string, expires, "",
          "With new-token: when it stops working, as days (90d), a date or a time of RFC 3339.");

namespace ecsm::server {
namespace {

absl::StatusOr<StoreLocation> LocationWithMasterKey() {
  ECSM_ASSIGN_OR_RETURN(StoreLocation location, StoreLocationFromFlags());
  if (!location.embedded() && location.master_key_file.empty()) {
    return absl::InvalidArgumentError("PostgreSQL needs --master_key_file");
  }
  return location;
}

// From here on, the location's master key file reads as if it were in the clear.
absl::StatusOr<Hsm> Unwrap(const StoreLocation& location) {
  ECSM_ASSIGN_OR_RETURN(Hsm hsm, HsmFromFlags(location));
  ECSM_RETURN_IF_ERROR(UnwrapMasterKeys(location.MasterKeyFile(), hsm));
  return hsm;
}

absl::Status Report(const absl::StatusOr<Survey>& survey, const char* verb) {
  ECSM_RETURN_IF_ERROR(survey.status());
  std::cout << verb << ' ' << survey->keys << " keys\n";
  for (const absl::Status& fault : survey->faults) std::cerr << fault.message() << '\n';
  if (survey->faults.empty()) return absl::OkStatus();
  return absl::DataLossError(absl::StrFormat("found %d faults", survey->faults.size()));
}

absl::StatusOr<absl::Time> ReadExpiresFlag(const std::string& text) {
  std::optional<absl::Time> expires = ParseExpiry(text);
  if (uint16_t days = 0; absl::EndsWithIgnoreCase(text, "d") &&
                         std::from_chars(text.data(), &text.back(), days).ptr == &text.back()) {
    expires = absl::Now() + days * absl::Hours(24);
  }
  if (expires && *expires > absl::Now()) return *expires;
  return absl::InvalidArgumentError(
      "--expires must lie ahead, and be written like 90d, 2030-01-31 or 2030-01-31T18:00:00Z");
}

absl::Status RunNewToken(const std::string& /*file*/) {
  std::string last_line;
  if (const std::string flag = absl::GetFlag(FLAGS_expires); !flag.empty()) {
    ECSM_ASSIGN_OR_RETURN(const absl::Time expires, ReadExpiresFlag(flag));
    last_line = "expires: " + FormatExpiry(expires) + "\n";
  }
  ECSM_ASSIGN_OR_RETURN(const std::string token, NewToken());
  std::cout << "token: " << token << "\nhash: " << HashToken(token) << '\n' << last_line;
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

// A new key would open nothing, and would take the place of the lost one.
absl::Status CheckNeedsNoMasterKey(const StoreLocation& location) {
  const bool is_for_this_store = location.master_key_file.empty() || FlagsNameAStore();
  std::error_code ignored;
  if (!is_for_this_store || std::filesystem::exists(location.MasterKeyFile(), ignored)) {
    return absl::OkStatus();
  }
  const absl::StatusOr<std::unique_ptr<Store>> store = OpenExistingStore(location, FileUse::kRead);
  if (!store.ok()) return absl::IsNotFound(store.status()) ? absl::OkStatus() : store.status();
  return (*store)->Read([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const bool empty, reader.IsEmpty());
    if (empty) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrFormat(
        "the store in %s holds keys, which a new master key would not open; put a copy of its "
        "own back as %s",
        location.Place(), location.MasterKeyFile().string()));
  });
}

absl::Status RunInitMasterKey(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  ECSM_RETURN_IF_ERROR(CheckNeedsNoMasterKey(location));
  if (location.master_key_file.empty()) ECSM_RETURN_IF_ERROR(MakePrivateFolder(location.data_dir));
  ECSM_ASSIGN_OR_RETURN(Hsm hsm, HsmFromFlags(location));
  absl::Status made = CreateMasterKeyFile(location.MasterKeyFile(), &hsm);
  if (!made.ok() && !absl::IsAlreadyExists(made)) return made;
  ECSM_RETURN_IF_ERROR(UnwrapMasterKeys(location.MasterKeyFile(), hsm));
  ECSM_ASSIGN_OR_RETURN(const auto keys, ReadMasterKeyFile(location.MasterKeyFile()));
  std::cout << (made.ok() ? "made" : "kept") << " master key " << keys.back().id() << " in "
            << location.MasterKeyFile().string() << '\n';
  return absl::OkStatus();
}

absl::Status RunAddMasterKey(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  ECSM_ASSIGN_OR_RETURN(Hsm hsm, Unwrap(location));
  ECSM_RETURN_IF_ERROR(AddMasterKey(location.MasterKeyFile(), &hsm));
  ECSM_ASSIGN_OR_RETURN(const auto lines, ReadMasterKeyLines(location.MasterKeyFile()));
  std::cout << "added master key " << lines.back().id << " to " << location.MasterKeyFile().string()
            << "; once every server has this file, run rotate-master-key\n";
  return absl::OkStatus();
}

absl::Status RunWrapMasterKey(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  ECSM_ASSIGN_OR_RETURN(Hsm hsm, Unwrap(location));
  if (hsm.empty()) return absl::InvalidArgumentError("wrap-master-key needs --master_key_uri");
  ECSM_RETURN_IF_ERROR(RewriteMasterKeys(location.MasterKeyFile(), &hsm));
  std::cout << "wrapped every master key in " << location.MasterKeyFile().string()
            << "; older copies of that file open the store until you run add-master-key and "
               "rotate-master-key\n";
  return absl::OkStatus();
}

absl::Status RunUnwrapMasterKey(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  ECSM_RETURN_IF_ERROR(Unwrap(location).status());
  ECSM_RETURN_IF_ERROR(RewriteMasterKeys(location.MasterKeyFile(), /*hsm=*/nullptr));
  std::cout << "every master key in " << location.MasterKeyFile().string()
            << " is now in the clear\n";
  return absl::OkStatus();
}

absl::Status RunCheckMasterKey(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  ECSM_ASSIGN_OR_RETURN(const auto lines, ReadMasterKeyLines(location.MasterKeyFile()));
  ECSM_ASSIGN_OR_RETURN(Hsm hsm, HsmFromFlags(location));
  hsm.DisregardEarlierRefusals();
  if (!hsm.empty()) ECSM_RETURN_IF_ERROR(hsm.Check());
  ECSM_RETURN_IF_ERROR(UnwrapMasterKeys(location.MasterKeyFile(), hsm));
  for (const MasterKeyLine& line : lines) {
    const std::string mechanism = line.wrapped.substr(0, line.wrapped.find(':'));
    std::cout << "line " << line.number << ": master key " << line.id << ", "
              << (mechanism.empty() ? "in the clear" : "wrapped with " + mechanism) << '\n';
  }
  return absl::OkStatus();
}

absl::Status RunRotateMasterKey(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, StoreLocationFromFlags());
  ECSM_RETURN_IF_ERROR(Unwrap(location).status());
  ECSM_ASSIGN_OR_RETURN(const auto keys, KeyStore::OpenCurrent(Engine(), location));
  ECSM_ASSIGN_OR_RETURN(const std::vector<std::string> ids, keys->sealer().MasterKeyIds());
  if (ids.size() == 1) {
    return absl::FailedPreconditionError("the file has only one master key; run add-master-key");
  }
  ECSM_RETURN_IF_ERROR(Report(RotateMasterKey(*keys), "sealed"));
  std::cout << "the store now needs only master key " << ids.back() << ", the last in the file\n";
  return absl::OkStatus();
}

absl::Status RunBackup(const std::string& file) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, StoreLocationFromFlags());
  ECSM_ASSIGN_OR_RETURN(const auto store, OpenExistingStore(location, FileUse::kRead));
  // A backup is still worth having while the token is away.
  absl::Status unwrapped = Unwrap(location).status();
  if (absl::IsInvalidArgument(unwrapped)) return unwrapped;
  ECSM_ASSIGN_OR_RETURN(const BackupReport report,
                        Backup(*store, Sealer(Engine(), location.MasterKeyFile()), file));
  ECSM_RETURN_IF_ERROR(Report(report.survey, "saved"));
  if (!report.unopened.ok()) {
    std::cout << "they were not opened, so damage may have gone unseen: "
              << (unwrapped.ok() ? report.unopened : unwrapped).message() << '\n';
  }
  std::cout << "restoring them needs the master key file too\n";
  return absl::OkStatus();
}

absl::Status RunRestore(const std::string& file) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  ECSM_RETURN_IF_ERROR(Unwrap(location).status());
  const std::string name = absl::GetFlag(FLAGS_key);
  const bool is_final = absl::GetFlag(FLAGS_final_backup);
  if (name.empty()) return Report(Restore(Engine(), file, location, is_final), "restored");
  ECSM_RETURN_IF_ERROR(CheckKeyName("--key", name));
  ECSM_ASSIGN_OR_RETURN(const auto keys, KeyStore::OpenCurrent(Engine(), location));
  ECSM_RETURN_IF_ERROR(RestoreKey(*keys, file, name, is_final));
  std::cout << "restored key " << name << '\n';
  return absl::OkStatus();
}

absl::Status RunCheckStore(const std::string& /*file*/) {
  ECSM_ASSIGN_OR_RETURN(const StoreLocation location, LocationWithMasterKey());
  ECSM_ASSIGN_OR_RETURN(const auto store, OpenExistingStore(location, FileUse::kRead));
  ECSM_RETURN_IF_ERROR(Unwrap(location).status());
  return Report(CheckStore(*store, Sealer(Engine(), location.MasterKeyFile())), "checked");
}

struct Command {
  const char* name;
  bool takes_file;
  absl::Status (*run)(const std::string& file);
  const char* help;
};

constexpr auto kCommands = std::to_array<Command>({
    {"new-token", false, RunNewToken,
     "print a new token, and its hash and --expires for the policy"},
    {"hash-token", false, RunHashToken, "print the hash of the token on standard input"},
    {"check-policy", true, RunCheckPolicy, "check a policy file"},
    {"init-master-key", false, RunInitMasterKey, "make the master key file, unless it exists"},
    {"add-master-key", false, RunAddMasterKey, "append a new key to the master key file"},
    {"rotate-master-key", false, RunRotateMasterKey, "seal the store with the file's last key"},
    {"wrap-master-key", false, RunWrapMasterKey, "wrap the file's keys with --master_key_uri"},
    {"unwrap-master-key", false, RunUnwrapMasterKey, "write the file's keys in the clear again"},
    {"check-master-key", false, RunCheckMasterKey,
     "list the file's keys and unwrap them, even after a wrong PIN"},
    {"backup", true, RunBackup, "copy the store, still sealed, to a new file"},
    {"restore", true, RunRestore, "fill an empty store, or bring back one --key=NAME"},
    {"check-store", false, RunCheckStore,
     "open every key, and name those damaged, removed or put back"},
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
  ServeIfHsmHelper(argc, argv);
  ForbidCoreDumps();
  SetUsage("ecsm-admin", Usage());
  const std::vector<char*> words = absl::ParseCommandLine(argc, argv);

  for (const Command& command : kCommands) {
    if (words.size() != (command.takes_file ? 3 : 2) || std::string(words[1]) != command.name) {
      continue;
    }
    const bool restore_flags =
        !absl::GetFlag(FLAGS_key).empty() || absl::GetFlag(FLAGS_final_backup);
    if (restore_flags && command.run != RunRestore) break;
    if (!absl::GetFlag(FLAGS_expires).empty() && command.run != RunNewToken) break;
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
