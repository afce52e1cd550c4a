// Protobuf's JSON code looks every character up in tables, so it sees only stand-ins for the
// secrets.
#include "doors/json/proto_json.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/util/json_util.h>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "doors/api/json_text.h"
#include "key_formats/secret_json.h"
#include "support/codecs.h"
#include "support/refusal.h"
#include "support/secret_text.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using SecretEdit = absl::FunctionRef<absl::Status(const FieldDescriptor&, std::string& value)>;

constexpr size_t kMaxParserMessage = 300;
constexpr size_t kMaxJsonValues = 1 << 17;  // 32 for each operation of the largest batch.

// As JSON spells them. Public keys have the middle three too, and take the same way.
constexpr std::array<std::string_view, 5> kSecretFields = {"scalar", "der", "pem", "jwk",
                                                           "sharedSecret"};

// JSON spells a map's entry as a member, so a label can have the name of a secret field.
bool IsSpelledAsSecret(const Message& message, const FieldDescriptor& field) {
  const FieldDescriptor* key = message.GetDescriptor()->map_key();
  const std::string name = key == nullptr || key == &field
                               ? std::string(field.json_name())
                               : message.GetReflection()->GetString(message, key);
  return std::ranges::count(kSecretFields, name) > 0;
}

absl::Status EditSecrets(Message& message, SecretEdit edit) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool is_message = field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
    if (is_message && field->is_repeated()) {
      for (int i = 0; i < access.FieldSize(message, field); ++i) {
        ECSM_RETURN_IF_ERROR(EditSecrets(*access.MutableRepeatedMessage(&message, field, i), edit));
      }
    } else if (is_message) {
      ECSM_RETURN_IF_ERROR(EditSecrets(*access.MutableMessage(&message, field), edit));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING && !field->is_repeated() &&
               IsSpelledAsSecret(message, *field)) {
      std::string value = access.GetString(message, field);
      ECSM_RETURN_IF_ERROR(edit(*field, value));
      access.SetString(&message, field, std::move(value));
    }
  }
  return absl::OkStatus();
}

bool HoldsBytes(const FieldDescriptor& field) {
  return field.type() == FieldDescriptor::TYPE_BYTES;
}

// The mapping allows both alphabets. Trying one and then the other would show whether a secret has
// one of the digits in which they differ.
std::optional<SecretString> FromEitherBase64(std::string_view text) {
  SecretString standard;
  standard.Reveal() = text;
  for (char& digit : standard.Reveal()) {
    digit = static_cast<char>(digit ^ (ct::Is(digit, '-') & ('-' ^ '+')) ^
                              (ct::Is(digit, '_') & ('_' ^ '/')));
  }
  return FromBase64(standard.Reveal(), Base64::kStandard);
}

struct WrittenSecret {
  std::string start;  // "NAME":"
  SecretString base64;
};

// Protobuf writes no white space, and fields in the order in which EditSecrets meets them.
absl::StatusOr<std::string> PutBackSecrets(std::string_view json,
                                           const std::vector<WrittenSecret>& secrets) {
  std::string whole;
  for (size_t i = 0; i < secrets.size(); ++i) {
    const std::string stand_in = secrets[i].start + SecretJson::StandIn(i);
    const size_t at = json.find(stand_in);
    if (at == std::string_view::npos) {
      return absl::InternalError("a secret has no place in the JSON");
    }
    absl::StrAppend(&whole, Absl(json.substr(0, at)), secrets[i].start, secrets[i].base64.Reveal());
    json.remove_prefix(at + stand_in.size());
  }
  whole += json;
  return whole;
}

}  // namespace

absl::Status ReadJson(std::string_view json, Message& message) {
  json = Trimmed(json);
  if (json.empty()) return absl::OkStatus();
  const SecretJson text(json, kSecretFields);
  ECSM_RETURN_IF_ERROR(CheckJsonLimits(text.rest(), kMaxJsonValues));
  if (const auto parsed = google::protobuf::util::JsonStringToMessage(text.rest(), &message);
      !parsed.ok()) {
    std::string cause = std::string(parsed.message()).substr(0, kMaxParserMessage);
    absl::RemoveExtraAsciiWhitespace(&cause);  // Protobuf adds some at random.
    return absl::InvalidArgumentError(
        absl::StrCat("the body is no ", message.GetDescriptor()->name(), " in JSON: ", cause));
  }
  return EditSecrets(message, [&](const FieldDescriptor& field, std::string& value) {
    std::optional<SecretString> secret =
        text.Secret(HoldsBytes(field) ? absl::Base64Escape(value) : value);
    if (!secret) return BadField(Std(field.name()), "is not a valid JSON string");
    if (HoldsBytes(field)) secret = FromEitherBase64(secret->Reveal());
    if (!secret) return BadField(Std(field.name()), "is not base64");
    value = secret->Reveal();
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> WriteJson(Message& message) {
  std::vector<WrittenSecret> secrets;
  ECSM_RETURN_IF_ERROR(EditSecrets(message, [&](const FieldDescriptor& field, std::string& value) {
    if (!HoldsBytes(field)) return absl::OkStatus();  // No response has a secret as text.
    secrets.push_back(
        {absl::StrCat("\"", field.json_name(), "\":\""), ToBase64(value, Base64::kStandard)});
    absl::Base64Unescape(SecretJson::StandIn(secrets.size() - 1), &value);
    return absl::OkStatus();
  }));
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(message, &json).ok()) {
    return absl::InternalError("the response cannot be written as JSON");
  }
  if (secrets.empty()) return json;
  return PutBackSecrets(json, secrets);
}

}  // namespace ecsm::server
