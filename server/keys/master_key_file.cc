#include "keys/master_key_file.h"

#include <openssl/sha.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "support/codecs.h"
#include "support/files.h"
#include "support/lock.h"
#include "support/secret_text.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using MasterKeyLines = std::vector<MasterKeyLine>;

constexpr std::string_view kWrappedMark = "wrapped:";

// The file that was read last. Its text is known by its digest, so no copy is kept.
struct LastMasterKeyFile {
  absl::Mutex mu;
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest ABSL_GUARDED_BY(mu) = {};
  absl::Status fault ABSL_GUARDED_BY(mu);
  MasterKeyLines lines ABSL_GUARDED_BY(mu);  // Of the last text that had no fault.
};

LastMasterKeyFile& LastFile() {
  static LastMasterKeyFile& last = *new LastMasterKeyFile;
  return last;
}

// Fills in what the text says. No key in the clear has a colon.
bool ParseKeyOf(MasterKeyLine& line, std::string_view text) {
  if (!ct::Contains(text, ":")) {
    line.key = MasterKey::Parse(text);
    if (line.key) line.id = line.key->id();
    return line.key.has_value();
  }
  if (!text.starts_with(kWrappedMark)) return false;
  text.remove_prefix(kWrappedMark.size());
  line.id = ct::TakeField(":", text);
  line.wrapped = text;
  return line.id.size() == 2 * MasterKey::kIdBytes && IsHex(line.id) && !line.wrapped.empty();
}

// A key that is wrapped anew stays in use while the HSM has yet to confirm its new line.
void CarryOver(const MasterKeyLines& old_lines, MasterKeyLines& lines) {
  for (MasterKeyLine& line : lines) {
    if (line.wrapped.empty()) continue;
    for (const MasterKeyLine& old : old_lines) {
      if (old.id != line.id) continue;
      if (old.key) line.key = old.key;
      if (old.wrapped == line.wrapped) line.verdict = old.verdict;
    }
  }
}

absl::StatusOr<MasterKeyLines> LinesOf(const std::filesystem::path& file, std::string_view text) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(AsBytes(text).data(), text.size(), digest.data());
  LastMasterKeyFile& last = LastFile();
  const Lock lock(last.mu);
  if (!ct::Equal(AsText(digest), AsText(last.digest))) {
    last.digest = digest;
    absl::StatusOr<MasterKeyLines> lines = ParseMasterKeys(text);
    last.fault = lines.status();
    if (lines.ok()) {
      CarryOver(last.lines, *lines);
      last.lines = *std::move(lines);
    }
  }
  if (!last.fault.ok()) return Prefixed(file.string(), last.fault);
  return last.lines;
}

absl::StatusOr<MasterKey> UnwrapLine(const MasterKeyLine& line, Hsm& hsm) {
  ECSM_ASSIGN_OR_RETURN(const SecretString bytes, hsm.Unwrap(line.wrapped));
  std::optional<MasterKey> key = MasterKey::FromBytes(bytes.Reveal());
  if (!key || key->id() != line.id) return absl::DataLossError("it holds another key than it says");
  return *std::move(key);
}

void RecordVerdict(const MasterKeyLine& asked, const absl::StatusOr<MasterKey>& key) {
  LastMasterKeyFile& last = LastFile();
  const Lock lock(last.mu);
  for (MasterKeyLine& line : last.lines) {
    if (line.id != asked.id || line.wrapped != asked.wrapped) continue;
    if (key.ok()) {
      line.key = *key;
      line.verdict = MasterKeyLine::Verdict::kUnwraps;
    } else if (absl::IsDataLoss(key.status())) {
      line.verdict = MasterKeyLine::Verdict::kDoesNotUnwrap;
    }
  }
}

absl::StatusOr<SecretString> Spelling(const MasterKey& key, Hsm* hsm) {
  if (hsm == nullptr || hsm->empty()) return ToHex(key.Reveal());
  ECSM_ASSIGN_OR_RETURN(const std::string wrapped, hsm->Wrap(key.Reveal()));
  SecretString text;
  text.Reveal() = absl::StrCat(Absl(kWrappedMark), key.id(), ":", wrapped);
  return text;
}

// `text`, then a line with a new key.
absl::StatusOr<SecretString> WithNewKey(std::string_view text, Hsm* hsm) {
  ECSM_ASSIGN_OR_RETURN(const MasterKey key, MasterKey::Generate());
  ECSM_ASSIGN_OR_RETURN(const SecretString line, Spelling(key, hsm));
  SecretString contents;
  contents.Reveal() = absl::StrCat(Absl(text), text.empty() || text.ends_with('\n') ? "" : "\n",
                                   line.Reveal(), "\n");
  return contents;
}

absl::StatusOr<MasterKeyLines> UnwrappedLinesOf(const std::filesystem::path& file,
                                                std::string_view text) {
  ECSM_ASSIGN_OR_RETURN(MasterKeyLines lines, LinesOf(file, text));
  for (const MasterKeyLine& line : lines) {
    if (line.key) continue;
    return absl::FailedPreconditionError(
        absl::StrCat(file.string(), ": line ", line.number, " has not been unwrapped"));
  }
  return lines;
}

// A token takes its time, and a key that was added meanwhile may already seal the store.
absl::Status ReplaceText(const std::filesystem::path& file, const SecretString& old,
                         const SecretString& contents) {
  ECSM_ASSIGN_OR_RETURN(const SecretString current, ReadTextFile(file));
  if (current != old) return absl::AbortedError(file.string() + " changed meanwhile; try again");
  ECSM_ASSIGN_OR_RETURN(PendingFile pending,
                        PendingFile::Start(std::filesystem::canonical(file), contents.Reveal()));
  return pending.CommitAsReplacement();
}

}  // namespace

absl::StatusOr<MasterKeyLines> ParseMasterKeys(std::string_view text) {
  const auto invalid = [](const auto&... cause) {
    return absl::InvalidArgumentError(
        absl::StrCat(cause..., "; a master key is 32 bytes, as from `openssl rand -hex 32`"));
  };
  const char* const start = text.data();
  MasterKeyLines lines;
  for (int number = 1; !text.empty(); ++number) {
    for (std::string_view rest = ct::TakeField("\n", text); !rest.empty();) {
      std::string_view part = ct::TakeField("\r", rest);
      const std::string_view key = Trimmed(ct::TakeField("#", part));
      if (key.empty()) continue;
      MasterKeyLine& line = lines.emplace_back();
      line.number = number;
      line.offset = key.data() - start;
      line.size = key.size();
      if (!ParseKeyOf(line, key)) return invalid(": line ", number, " is not a key or a # comment");
    }
  }
  if (lines.empty()) return invalid(" holds no key");
  return lines;
}

absl::StatusOr<MasterKeyLines> ReadMasterKeyLines(const std::filesystem::path& file) {
  ECSM_ASSIGN_OR_RETURN(const SecretString text, ReadTextFile(file));
  return LinesOf(file, text.Reveal());
}

absl::StatusOr<std::vector<MasterKey>> ReadMasterKeyFile(const std::filesystem::path& file) {
  ECSM_ASSIGN_OR_RETURN(const MasterKeyLines lines, ReadMasterKeyLines(file));
  std::vector<MasterKey> keys;
  for (const MasterKeyLine& line : lines) {
    // Memory may have the key of a line that does not unwrap, but the file does not.
    if (line.key && line.verdict != MasterKeyLine::Verdict::kDoesNotUnwrap) {
      keys.push_back(*line.key);
    }
  }
  if (keys.empty()) {
    return absl::FailedPreconditionError(file.string() + " holds no key that could be unwrapped");
  }
  return keys;
}

absl::Status UnwrapMasterKeys(const std::filesystem::path& file, Hsm& hsm) {
  absl::Status status;
  for (const MasterKeyLine& line : ReadMasterKeyLines(file).value_or(MasterKeyLines())) {
    if (line.wrapped.empty() || line.verdict == MasterKeyLine::Verdict::kUnwraps) continue;
    const absl::StatusOr<MasterKey> key = UnwrapLine(line, hsm);
    RecordVerdict(line, key);
    if (key.ok()) continue;
    status.Update(
        Prefixed(absl::StrCat("cannot unwrap line ", line.number, " of ", file.string(), ": "),
                 key.status()));
    if (absl::IsUnavailable(key.status())) break;  // Each further line could wait as long.
  }
  return status;
}

absl::Status CreateMasterKeyFile(const std::filesystem::path& file, Hsm* hsm) {
  if (std::error_code ignored; std::filesystem::exists(file, ignored)) {
    return absl::AlreadyExistsError(absl::StrCat(file.string(), " already exists"));
  }
  ECSM_ASSIGN_OR_RETURN(const SecretString contents, WithNewKey("", hsm));
  ECSM_ASSIGN_OR_RETURN(PendingFile pending, PendingFile::Start(file, contents.Reveal()));
  return pending.CommitAsNew();
}

absl::Status AddMasterKey(const std::filesystem::path& file, Hsm* hsm) {
  ECSM_ASSIGN_OR_RETURN(const SecretString old, ReadTextFile(file));
  ECSM_RETURN_IF_ERROR(UnwrappedLinesOf(file, old.Reveal()).status());
  ECSM_ASSIGN_OR_RETURN(const SecretString contents, WithNewKey(old.Reveal(), hsm));
  return ReplaceText(file, old, contents);
}

absl::Status RewriteMasterKeys(const std::filesystem::path& file, Hsm* hsm) {
  ECSM_ASSIGN_OR_RETURN(const SecretString old, ReadTextFile(file));
  ECSM_ASSIGN_OR_RETURN(const MasterKeyLines lines, UnwrappedLinesOf(file, old.Reveal()));
  const std::string_view text = old.Reveal();
  SecretString contents;
  const auto append = [&contents](std::string_view more) {
    SecretString longer;  // Growing in place would leave a copy behind.
    longer.Reveal() = absl::StrCat(contents.Reveal(), Absl(more));
    contents = std::move(longer);
  };
  size_t copied = 0;
  for (const MasterKeyLine& line : lines) {
    ECSM_ASSIGN_OR_RETURN(const SecretString key, Spelling(*line.key, hsm));
    append(text.substr(copied, line.offset - copied));
    append(key.Reveal());
    copied = line.offset + line.size;
  }
  append(text.substr(copied));
  return ReplaceText(file, old, contents);
}

}  // namespace ecsm::server
