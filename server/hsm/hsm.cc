#include "hsm/hsm.h"

#include <openssl/sha.h>
#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "support/codecs.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Changes when the file is written or replaced. A digest would do as well, but a wrong PIN is
// often close to the right one, and short enough to be found from its digest.
std::string VersionOf(const std::filesystem::path& pin_file) {
  struct stat file{};
  if (stat(pin_file.c_str(), &file) != 0) return "no file";
  return absl::StrCat(file.st_ino, " ", file.st_mtim.tv_sec, " ", file.st_mtim.tv_nsec, "\n");
}

absl::Status WriteNote(const std::filesystem::path& note, std::string_view text) {
  ECSM_ASSIGN_OR_RETURN(PendingFile pending, PendingFile::Start(note, text));
  return pending.CommitAsNew();
}

}  // namespace

absl::StatusOr<Hsm> Hsm::Create(std::string_view uris, std::filesystem::path notes_folder) {
  Hsm hsm;
  hsm.notes_folder_ = std::move(notes_folder);
  for (const absl::string_view text :
       absl::StrSplit(Absl(uris), absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    absl::StatusOr<KeyUri> uri = KeyUri::Parse(Std(text));
    if (!uri.ok()) {
      const bool is_split = uris.find(' ') != std::string_view::npos;
      return absl::InvalidArgumentError(absl::StrCat(
          uri.status().message(), is_split ? " (a space ends a URI; in one, write %20)" : ""));
    }
    hsm.uris_.push_back(*std::move(uri));
  }
  return hsm;
}

absl::Status Hsm::Check() { return AskFirst(HsmRequest::kFindKey, "").status(); }

absl::StatusOr<std::string> Hsm::Wrap(std::string_view secret) {
  ECSM_ASSIGN_OR_RETURN(const SecretString wrapped, AskFirst(HsmRequest::kWrap, secret));
  return wrapped.Reveal();
}

absl::StatusOr<SecretString> Hsm::Unwrap(std::string_view wrapped) {
  if (empty()) return AskFirst(HsmRequest::kUnwrap, wrapped);
  absl::StatusCode code = absl::StatusCode::kDataLoss;
  std::vector<std::string> causes;
  for (const KeyUri& uri : uris_) {
    absl::StatusOr<SecretString> secret = Ask(uri, HsmRequest::kUnwrap, wrapped);
    if (secret.ok()) return secret;
    if (code == absl::StatusCode::kDataLoss || absl::IsUnauthenticated(secret.status())) {
      code = secret.status().code();
    }
    causes.emplace_back(secret.status().message());
  }
  return absl::Status(code, absl::StrJoin(causes, "; and "));
}

absl::StatusOr<SecretString> Hsm::AskFirst(HsmRequest request, std::string_view input) {
  if (empty()) return absl::FailedPreconditionError("that needs --master_key_uri");
  return Ask(uris_.front(), request, input);
}

absl::StatusOr<SecretString> Hsm::Ask(const KeyUri& uri, HsmRequest request,
                                      std::string_view input) {
  const std::string version = VersionOf(uri.pin_file);
  const std::string refused = RefusedVersion(uri.pin_file);
  if (refused == version) {
    return absl::UnauthenticatedError(
        absl::StrCat(uri.Name(), ": the PIN in ", uri.pin_file.string(),
                     " was refused before, and is not tried again until that file changes"));
  }
  // If the file has been corrected since, that explains the failed login that the token counts.
  const bool explained = disregard_refusals_ || !refused.empty();
  absl::StatusOr<SecretString> answer = AskHsmHelper(
      uri, explained ? PinCaution::kUnlessLastTry : PinCaution::kUnlessAnyFailed, request, input);

  const bool is_refusal = absl::IsUnauthenticated(answer.status());
  if (answer.ok() || is_refusal) {
    std::error_code ignored;
    refused_.erase(uri.pin_file);
    if (!notes_folder_.empty()) std::filesystem::remove(NoteOn(uri.pin_file), ignored);
  }
  if (is_refusal) {
    refused_[uri.pin_file] = version;
    // Without the note, the next process has the token's own count to go by.
    if (!notes_folder_.empty()) WriteNote(NoteOn(uri.pin_file), version).IgnoreError();
  }
  if (!answer.ok()) return Prefixed(uri.Name() + ": ", answer.status());
  return answer;
}

std::filesystem::path Hsm::NoteOn(const std::filesystem::path& pin_file) const {
  const std::string& path = pin_file.native();
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const uint8_t*>(path.data()), path.size(),
         reinterpret_cast<uint8_t*>(digest.data()));
  return notes_folder_ / ("pin-refused-" + ToHex(digest.substr(0, 8)).Reveal());
}

std::string Hsm::RefusedVersion(const std::filesystem::path& pin_file) const {
  if (const auto found = refused_.find(pin_file); found != refused_.end()) return found->second;
  if (disregard_refusals_ || notes_folder_.empty()) return "";
  const absl::StatusOr<SecretString> note = ReadTextFile(NoteOn(pin_file));
  return note.ok() ? note->Reveal() : "";
}

}  // namespace ecsm::server
