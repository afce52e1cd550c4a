#include "hsm/token.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "support/files.h"
#include "support/secret_text.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Enough for a block of RSA with 16,384 bits, so no call has to ask for a size first.
constexpr size_t kMaxTokenOutput = 2048;

std::string CodeName(CK_RV code) {
#define ECSM_NAMED(code) \
  {                      \
    code, #code          \
  }
  static const std::map<CK_RV, const char*> names = {
      ECSM_NAMED(CKR_ARGUMENTS_BAD),
      ECSM_NAMED(CKR_DEVICE_ERROR),
      ECSM_NAMED(CKR_DEVICE_REMOVED),
      ECSM_NAMED(CKR_ENCRYPTED_DATA_INVALID),
      ECSM_NAMED(CKR_ENCRYPTED_DATA_LEN_RANGE),
      ECSM_NAMED(CKR_FUNCTION_FAILED),
      ECSM_NAMED(CKR_GENERAL_ERROR),
      ECSM_NAMED(CKR_KEY_FUNCTION_NOT_PERMITTED),
      ECSM_NAMED(CKR_MECHANISM_INVALID),
      ECSM_NAMED(CKR_MECHANISM_PARAM_INVALID),
      ECSM_NAMED(CKR_PIN_EXPIRED),
      ECSM_NAMED(CKR_PIN_INCORRECT),
      ECSM_NAMED(CKR_PIN_LEN_RANGE),
      ECSM_NAMED(CKR_PIN_LOCKED),
      ECSM_NAMED(CKR_TOKEN_NOT_PRESENT),
      ECSM_NAMED(CKR_USER_NOT_LOGGED_IN),
  };
#undef ECSM_NAMED
  const auto found = names.find(code);
  return found != names.end() ? found->second : absl::StrFormat("PKCS#11 error 0x%x", code);
}

absl::Status Called(const char* what, CK_RV code) {
  if (code == CKR_OK) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("cannot ", what, ": ", CodeName(code)));
}

// Whether the code speaks of the token or the way to it, and not of what it was given.
bool IsOutage(CK_RV code) {
  return code == CKR_DEVICE_ERROR || code == CKR_DEVICE_MEMORY || code == CKR_DEVICE_REMOVED ||
         code == CKR_HOST_MEMORY || code == CKR_SESSION_CLOSED ||
         code == CKR_SESSION_HANDLE_INVALID || code == CKR_TOKEN_NOT_PRESENT;
}

// The functions take their inputs through pointers that are not const, and leave them alone.
CK_BYTE* Input(std::string_view bytes) {
  return reinterpret_cast<CK_BYTE*>(const_cast<char*>(bytes.data()));
}

// The standard pads a field with spaces, and some modules with zeros.
std::string Unpadded(const auto& field) {
  const std::string text(std::begin(field), std::end(field));
  return text.substr(0, text.find_last_not_of(std::string_view(" \0", 2)) + 1);
}

bool Matches(const KeyUri& uri, CK_SLOT_ID slot, const CK_TOKEN_INFO& token) {
  const std::map<std::string, std::string> own = {{"token", Unpadded(token.label)},
                                                  {"manufacturer", Unpadded(token.manufacturerID)},
                                                  {"model", Unpadded(token.model)},
                                                  {"serial", Unpadded(token.serialNumber)},
                                                  {"slot-id", absl::StrCat(slot)}};
  for (const auto& [name, wanted] : uri.attributes) {
    if (own.contains(name) && own.at(name) != wanted) return false;
  }
  return true;
}

absl::Status CheckTriesLeft(CK_FLAGS flags, PinCaution caution) {
  if ((flags & CKF_USER_PIN_LOCKED) != 0) {
    return absl::FailedPreconditionError("the token's PIN is locked");
  }
  if ((flags & CKF_USER_PIN_FINAL_TRY) != 0) {
    return absl::FailedPreconditionError(
        "the PIN was not tried, because one more wrong PIN would lock the token; log in once with "
        "the vendor's tool");
  }
  if ((flags & CKF_USER_PIN_COUNT_LOW) != 0 && caution == PinCaution::kUnlessAnyFailed) {
    return absl::FailedPreconditionError(
        "the PIN was not tried, because the token's last login had a wrong PIN; check the PIN, "
        "then run `ecsm-admin check-master-key`");
  }
  return absl::OkStatus();
}

}  // namespace

Token::~Token() {
  if (session_ != CK_INVALID_HANDLE) module_->C_CloseSession(session_);
  if (module_ != nullptr) module_->C_Finalize(nullptr);
}

absl::Status Token::Open(PinCaution caution) {
  ECSM_RETURN_IF_ERROR(Load());
  ECSM_ASSIGN_OR_RETURN(const auto token, FindToken());
  // It writes nothing, but some modules have no read-only sessions.
  const CK_FLAGS writing = (token.second & CKF_WRITE_PROTECTED) != 0 ? 0 : CKF_RW_SESSION;
  ECSM_RETURN_IF_ERROR(
      Called("open a session", module_->C_OpenSession(token.first, CKF_SERIAL_SESSION | writing,
                                                      nullptr, nullptr, &session_)));
  ECSM_RETURN_IF_ERROR(LogIn(token.second, caution));
  return FindKey();
}

absl::Status Token::Load() {
  const std::string path = uri_.module.string();
  if (struct stat file{}; stat(path.c_str(), &file) == 0 && (file.st_mode & S_IWOTH) != 0) {
    return absl::FailedPreconditionError("the module was not loaded: anyone may write to " + path);
  }
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat("cannot load the module: ", dlerror()));
  }
  const auto entry = reinterpret_cast<CK_C_GetFunctionList>(dlsym(library, "C_GetFunctionList"));
  CK_FUNCTION_LIST* functions = nullptr;
  if (entry == nullptr || entry(&functions) != CKR_OK) {
    return absl::FailedPreconditionError(path + " is not a PKCS#11 module");
  }
  CK_C_INITIALIZE_ARGS arguments = {};
  arguments.flags = CKF_OS_LOCKING_OK;
  ECSM_RETURN_IF_ERROR(Called("start the module, which may lack its configuration or its HSM",
                              functions->C_Initialize(&arguments)));
  module_ = functions;
  return absl::OkStatus();
}

absl::StatusOr<std::pair<CK_SLOT_ID, CK_FLAGS>> Token::FindToken() const {
  CK_ULONG size = 0;
  ECSM_RETURN_IF_ERROR(Called("list the tokens", module_->C_GetSlotList(CK_TRUE, nullptr, &size)));
  std::vector<CK_SLOT_ID> slots(size + 1);  // Never null, which would only ask for the size again.
  ECSM_RETURN_IF_ERROR(
      Called("list the tokens", module_->C_GetSlotList(CK_TRUE, slots.data(), &size)));
  slots.resize(size);

  std::vector<std::pair<CK_SLOT_ID, CK_FLAGS>> matches;
  std::vector<std::string> labels;
  for (const CK_SLOT_ID slot : slots) {
    CK_TOKEN_INFO token = {};
    if (module_->C_GetTokenInfo(slot, &token) != CKR_OK) continue;
    if ((token.flags & CKF_TOKEN_INITIALIZED) == 0) continue;
    labels.push_back(absl::StrCat("\"", absl::Utf8SafeCHexEscape(Unpadded(token.label)), "\""));
    if (Matches(uri_, slot, token)) matches.emplace_back(slot, token.flags);
  }
  if (matches.size() == 1) return matches.front();
  // A guess would spend another token's tries, and show it the PIN.
  return absl::UnavailableError(absl::StrCat(
      matches.empty() ? "no such token" : "several tokens match, so add token= or serial=",
      "; the module has ", labels.empty() ? "none" : absl::StrJoin(labels, ", ")));
}

absl::Status Token::LogIn(CK_FLAGS token_flags, PinCaution caution) const {
  if (uri_.pin_file.empty()) {
    if ((token_flags & CKF_LOGIN_REQUIRED) == 0) return absl::OkStatus();
    return absl::FailedPreconditionError("the token needs a PIN; add pin-source=FILE to the URI");
  }
  const std::string file = uri_.pin_file.string();
  const absl::StatusOr<SecretString> text = ReadTextFile(file);
  if (!text.ok()) return absl::FailedPreconditionError(text.status().message());
  const std::string_view pin = Trimmed(text->Reveal());
  if (pin.empty() || ct::Contains(pin, "\n") || ct::Contains(pin, "\r")) {
    return absl::FailedPreconditionError(file + " must hold the PIN and nothing else");
  }
  ECSM_RETURN_IF_ERROR(CheckTriesLeft(token_flags, caution));

  const CK_RV code = module_->C_Login(session_, CKU_USER, Input(pin), pin.size());
  if (code == CKR_OK || code == CKR_USER_ALREADY_LOGGED_IN) return absl::OkStatus();
  if (IsOutage(code) || code == CKR_GENERAL_ERROR || code == CKR_FUNCTION_FAILED) {
    return Called("log in", code);
  }
  // Whatever else a module answers may have cost a try.
  return absl::UnauthenticatedError(
      absl::StrCat("the token refused the PIN in ", file, " (", CodeName(code), ")"));
}

absl::Status Token::FindKey() {
  const auto wanted = [this](const char* name) {
    const auto found = uri_.attributes.find(name);
    return found == uri_.attributes.end() ? nullptr : &found->second;
  };
  using Kind = std::tuple<std::string_view, CK_OBJECT_CLASS, CK_KEY_TYPE>;
  size_t matches = 0;
  for (auto [type, object_class, key_type] :
       {Kind("secret-key", CKO_SECRET_KEY, CKK_AES), Kind("private", CKO_PRIVATE_KEY, CKK_RSA)}) {
    if (wanted("type") != nullptr && *wanted("type") != type) continue;
    std::vector<CK_ATTRIBUTE> pattern = {{CKA_CLASS, &object_class, sizeof object_class},
                                         {CKA_KEY_TYPE, &key_type, sizeof key_type}};
    if (const std::string* label = wanted("object")) {
      pattern.push_back({CKA_LABEL, Input(*label), label->size()});
    }
    if (const std::string* id = wanted("id")) pattern.push_back({CKA_ID, Input(*id), id->size()});

    std::array<CK_OBJECT_HANDLE, 2> found = {};
    CK_ULONG size = 0;
    CK_RV code = module_->C_FindObjectsInit(session_, pattern.data(), pattern.size());
    if (code == CKR_OK) code = module_->C_FindObjects(session_, found.data(), found.size(), &size);
    if (code == CKR_OK) code = module_->C_FindObjectsFinal(session_);
    ECSM_RETURN_IF_ERROR(Called("search the token", code));
    matches += size;
    if (size > 0) {
      key_ = found[0];
      key_type_ = key_type;
    }
  }
  if (matches == 1) return absl::OkStatus();
  return absl::FailedPreconditionError(matches == 0
                                           ? "the token has no such AES key or RSA private key"
                                           : "several keys match, so add id= or type=");
}

absl::StatusOr<std::string> Token::Attribute(CK_ATTRIBUTE_TYPE type) const {
  std::string bytes(kMaxTokenOutput, '\0');
  CK_ATTRIBUTE attribute = {type, bytes.data(), bytes.size()};
  ECSM_RETURN_IF_ERROR(Called("read the key's public half",
                              module_->C_GetAttributeValue(session_, key_, &attribute, 1)));
  bytes.resize(attribute.ulValueLen);
  return bytes;
}

absl::StatusOr<SecretString> Token::Encrypt(CK_MECHANISM mechanism, std::string_view input) const {
  SecretString output;
  CK_ULONG size = kMaxTokenOutput;
  output.Reveal().resize(size);
  CK_RV code = module_->C_EncryptInit(session_, &mechanism, key_);
  if (code == CKR_OK) {
    code = module_->C_Encrypt(session_, Input(input), input.size(), Input(output.Reveal()), &size);
  }
  ECSM_RETURN_IF_ERROR(Called("encrypt with the key", code));
  output.Reveal().resize(size);
  return output;
}

absl::StatusOr<SecretString> Token::Decrypt(CK_MECHANISM mechanism, std::string_view input) const {
  SecretString output;
  CK_ULONG size = kMaxTokenOutput;
  output.Reveal().resize(size);
  ECSM_RETURN_IF_ERROR(
      Called("decrypt with the key", module_->C_DecryptInit(session_, &mechanism, key_)));
  const CK_RV code =
      module_->C_Decrypt(session_, Input(input), input.size(), Input(output.Reveal()), &size);
  if (IsOutage(code)) return Called("decrypt with the key", code);
  if (code != CKR_OK) {
    return absl::DataLossError(
        absl::StrCat("another key wrapped it, or the line is damaged (", CodeName(code), ")"));
  }
  output.Reveal().resize(size);
  return output;
}

}  // namespace ecsm::server
