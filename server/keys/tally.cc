#include "keys/tally.h"

#include <openssl/rand.h>

#include "absl/strings/str_cat.h"
#include "keys/sha256.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr size_t kSaltBytes = 16;
constexpr size_t kSumBytes = 32;
constexpr std::string_view kTallyContext = "ecsm tally";

absl::Status ListWasAltered() {
  return absl::DataLossError(
      "the list of the store's rows was altered, so a row may have been removed or put back");
}

}  // namespace

absl::StatusOr<Tally> Tally::Open(const Sealer& sealer, const StoreHeader& header) {
  ECSM_ASSIGN_OR_RETURN(const MasterKey master_key, sealer.Find(header.master_key_id));
  std::optional<SecretString> state = master_key.Open(kTallyContext, header.tally);
  if (!state) return ListWasAltered();
  return Tally(*std::move(state));
}

absl::StatusOr<Tally> Tally::Count(StoreReader& reader) {
  SecretString state;
  state.Reveal().resize(kSaltBytes + kSumBytes);
  if (RAND_priv_bytes(reinterpret_cast<uint8_t*>(state.Reveal().data()), kSaltBytes) != 1) {
    return absl::InternalError("OpenSSL has no randomness");
  }
  Tally tally(std::move(state));
  ECSM_RETURN_IF_ERROR(tally.ToggleAll(reader));
  return tally;
}

void Tally::Toggle(std::string_view name, std::string_view seal) {
  std::string& state = state_.Reveal();
  SecretString entry;
  absl::StrAppend(&entry.Reveal(), absl::string_view(state.data(), kSaltBytes), Absl(name), " ",
                  Absl(seal));
  for (size_t i = kSaltBytes; const uint8_t byte : Sha256Of(entry.Reveal())) {
    state[i] = static_cast<char>(state[i] ^ byte);
    ++i;
  }
}

absl::Status Tally::ToggleAll(StoreReader& reader) {
  return reader.ForEachListedSeal(
      [this](std::string_view name, std::string_view seal) { Toggle(name, seal); });
}

absl::Status Tally::Check(StoreReader& reader) && {
  ECSM_RETURN_IF_ERROR(ToggleAll(reader));
  const bool cancelled = state_.Reveal().find_first_not_of('\0', kSaltBytes) == std::string::npos;
  return cancelled ? absl::OkStatus() : ListWasAltered();
}

absl::Status Tally::SealInto(const Sealer& sealer, StoreHeader& header) const {
  ECSM_ASSIGN_OR_RETURN(const MasterKey master_key, sealer.Find(header.master_key_id));
  ECSM_ASSIGN_OR_RETURN(header.tally, master_key.Seal(kTallyContext, state_));
  return absl::OkStatus();
}

}  // namespace ecsm::server
