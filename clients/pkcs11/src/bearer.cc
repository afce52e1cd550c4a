#include "bearer.h"

#include "locks.h"
#include "support/secret_text.h"

namespace ecsm::pkcs11 {

std::shared_ptr<const SecretString> ParseBearer(std::string_view text) {
  text = server::Trimmed(text);
  uint32_t printable = ~0U;
  for (const char c : text) printable &= server::ct::Within(c, ' ', '~');
  // Public: every real bearer gives the same answer.
  if (!server::ct::Declassify(printable) || text.size() > kLongestBearer) return nullptr;
  const auto bearer = std::make_shared<SecretString>();
  bearer->Reveal() = text;
  return bearer;
}

std::shared_ptr<const SecretString> BearerFile::Read() const {
  std::shared_ptr<const SecretString> bearer = ParseBearer(ReadSmallFile(path_).Reveal());
  if (bearer && !bearer->Reveal().empty()) return bearer;
  throw Failure(CKR_GENERAL_ERROR, path_ + ": must hold only the token, as one line of ASCII");
}

std::shared_ptr<const SecretString> BearerFile::Current() {
  try {
    std::shared_ptr<const SecretString> read = Read();
    const std::lock_guard lock(state_mutex);
    return last_ = std::move(read);
  } catch (const Failure&) {
    const std::lock_guard lock(state_mutex);
    return last_;
  }
}

}  // namespace ecsm::pkcs11
