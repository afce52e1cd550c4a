#include "keys/key_record.h"

#include <array>
#include <bit>

namespace ecsm::server {
namespace {

// Tags are never reused. Odd ones suit what only describes a key, such as labels or certificates.
enum class KeyTag : uint8_t {
  kCreated = 1,
  kDescription = 3,
  kLabel = 5,  // Once for each, as NAME=VALUE.
  kPeriod = 7,
  kLead = 9,
  kRetention = 11,
  kDeleteAfter = 13,
  kScheduledSince = 15,
  kStaged = 17,
  kLeadServed = 19,
  kLeadCountedTo = 21,

  kCurve = 2,
  kPurpose = 4,
  kEnabled = 6,
  kPublished = 8,
  kPrimary = 10,
  kLastNumber = 12,
  kFirstNumber = 14,
  kDeletedAtRevision = 16,
  kDeleteTime = 18,
  kPurgeTime = 20,
  kDeletedVersion = 22,
  kVersion = 24,  // Once for each.
  kDeletionProtected = 26,
};

enum class VersionTag : uint8_t {
  kCertificate = 1,  // Once for each, in the chain's order.
  kRetired = 3,

  kNumber = 2,
  kEnabled = 4,
  kCreated = 6,
  kScalar = 8,
  kPoint = 10,
  kPendingSince = 12,
  kPromoteWhenConfirmed = 14,
  kCurveInNonce = 16,
};

constexpr uint8_t kRecordFormat = 2;
constexpr uint8_t kLongLength = 255;
constexpr size_t kMaxHeadBytes = 6;  // A field's tag and length.
// For the known fields of a key or of a version, certificates and details apart.
constexpr size_t kMaxKnownBytes = 192 + 3 * kMaxElementBytes;

void PutBigEndian(std::string& out, uint64_t value, size_t size) {
  while (size-- > 0) out.push_back(static_cast<char>(value >> (8 * size)));
}

void PutField(std::string& out, auto tag, std::string_view value) {
  out.push_back(static_cast<char>(tag));
  PutBigEndian(out, std::min<size_t>(value.size(), kLongLength), 1);
  if (value.size() >= kLongLength) PutBigEndian(out, value.size(), 4);
  out.append(value);
}

void PutNumber(std::string& out, auto tag, auto number) {
  const auto value = static_cast<uint64_t>(number);
  if (value == 0) return;
  std::string bytes;
  PutBigEndian(bytes, value, (std::bit_width(value) + 7) / 8);
  PutField(out, tag, bytes);
}

uint64_t BigEndian(ByteView bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

// Past the end it gives zeros and empty strings, and remembers.
class RecordReader {
 public:
  explicit RecordReader(ByteView bytes) : rest_(bytes) {}

  ByteView Next(size_t count) {
    if (count > rest_.size()) {
      overran_ = true;
      return rest_ = {};
    }
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }
  uint64_t Number(size_t size) { return BigEndian(Next(size)); }

  bool at_end() const { return rest_.empty(); }
  bool overran() const { return overran_; }

 private:
  ByteView rest_;
  bool overran_ = false;
};

// The fields of a key or a version, whose known tags are the even ones up to `last_even` and the
// odd ones up to `last_odd`.
template <typename Tag>
class Fields {
 public:
  Fields(ByteView bytes, Tag last_even, Tag last_odd) {
    RecordReader in(bytes);
    while (!in.at_end()) {
      const auto tag = static_cast<uint8_t>(in.Number(1));
      const size_t size = in.Number(1);
      const ByteView value = in.Next(size == kLongLength ? in.Number(4) : size);
      const bool odd = tag % 2 == 1;
      if (tag != 0 && tag <= static_cast<uint8_t>(odd ? last_odd : last_even)) {
        known_.emplace_back(static_cast<Tag>(tag), value);
      } else if (odd) {
        PutField(unknown, tag, AsText(value));
      } else {
        understood = false;
      }
    }
    understood = understood && !in.overran();
  }

  const auto& known() const { return known_; }
  ByteView Bytes(Tag tag) const {
    const auto found = std::ranges::find(known_, tag, &std::pair<Tag, ByteView>::first);
    return found == known_.end() ? ByteView() : found->second;
  }
  template <typename Type>
  Type Get(Tag tag) const {
    return static_cast<Type>(BigEndian(Bytes(tag)));
  }

  bool understood = true;
  std::string unknown;

 private:
  absl::InlinedVector<std::pair<Tag, ByteView>, 12> known_;
};

bool IsCurve(uint64_t number) { return number >= 1 && number <= AllCurves().size(); }

std::optional<KeyPair> ReadPair(const Engine& engine, Curve curve, ByteView scalar,
                                ByteView point) {
  Result<PrivateKey> private_key = PrivateKey::Parse(curve, scalar);
  const Result<PublicKey> public_key = engine.ParsePublicKey(curve, point);
  if (!private_key || !public_key) return std::nullopt;
  return KeyPair(*std::move(private_key), *public_key);
}

std::optional<StoredKey> ReadFormat1(const Engine& engine, ByteView bytes) {
  RecordReader in(bytes);
  const uint64_t curve = in.Number(1);
  if (!IsCurve(curve)) return std::nullopt;
  StoredKey key;
  key.curve = static_cast<Curve>(curve);
  key.purpose = static_cast<Purpose>(in.Number(1));
  key.enabled = in.Number(1) != 0;
  key.published = in.Number(1) != 0;
  key.primary = in.Number(4);
  key.last_number = in.Number(4);
  while (!in.at_end()) {
    const auto number = static_cast<uint32_t>(in.Number(4));
    const bool enabled = in.Number(1) != 0;
    const auto created = static_cast<int64_t>(in.Number(8));
    const ByteView scalar = in.Next(in.Number(1));
    std::optional<KeyPair> pair = ReadPair(engine, key.curve, scalar, in.Next(in.Number(1)));
    if (!pair) return std::nullopt;
    key.versions.push_back({number, enabled, created, *std::move(pair)});
  }
  if (in.overran()) return std::nullopt;
  key.first_number = key.exists() ? key.versions.front().number : key.last_number;
  key.created = key.exists() ? key.versions.front().created : 0;
  return key;
}

std::optional<KeyVersion> ReadVersion(const Engine& engine, Curve curve, ByteView bytes) {
  using enum VersionTag;
  Fields fields(bytes, kCurveInNonce, kRetired);
  std::optional<KeyPair> pair =
      ReadPair(engine, curve, fields.Bytes(kScalar), fields.Bytes(kPoint));
  if (!fields.understood || !pair) return std::nullopt;
  if (fields.Get<bool>(kCurveInNonce)) pair->private_key->PutCurveInNonce();
  CertificateChain certificates;
  for (const auto& [tag, value] : fields.known()) {
    if (tag == kCertificate) certificates.emplace_back(AsText(value));
  }
  return KeyVersion{fields.Get<uint32_t>(kNumber),
                    fields.Get<bool>(kEnabled),
                    fields.Get<int64_t>(kCreated),
                    *std::move(pair),
                    fields.Get<int64_t>(kPendingSince),
                    fields.Get<bool>(kPromoteWhenConfirmed),
                    std::move(certificates),
                    fields.Get<Millis>(kRetired),
                    std::move(fields.unknown)};
}

void ReadSettings(const Fields<KeyTag>& fields, StoredKey& key) {
  using enum KeyTag;
  key.details.description = AsText(fields.Bytes(kDescription));
  for (const auto& [tag, value] : fields.known()) {
    if (tag != kLabel) continue;
    const std::string_view text = AsText(value);
    const size_t cut = text.find('=');
    key.details.labels.emplace(text.substr(0, cut), text.substr(cut + 1));
  }
  key.deletion_protected = fields.Get<bool>(kDeletionProtected);
  if (const auto period = fields.Get<int64_t>(kPeriod); period != 0) {
    key.schedule = {period, fields.Get<int64_t>(kLead), fields.Get<int64_t>(kRetention),
                    fields.Get<int64_t>(kDeleteAfter), fields.Get<Millis>(kScheduledSince)};
  }
  key.staged = {fields.Get<uint32_t>(kStaged), fields.Get<Millis>(kLeadServed),
                fields.Get<Millis>(kLeadCountedTo)};
}

void WriteSettings(const StoredKey& key, std::string& out) {
  using enum KeyTag;
  if (!key.details.description.empty()) PutField(out, kDescription, key.details.description);
  for (const auto& [name, value] : key.details.labels) {
    PutField(out, kLabel, LabelText(name, value));
  }
  PutNumber(out, kDeletionProtected, key.deletion_protected);
  if (key.schedule) {
    PutNumber(out, kPeriod, key.schedule->period);
    PutNumber(out, kLead, key.schedule->lead);
    PutNumber(out, kRetention, key.schedule->retention);
    PutNumber(out, kDeleteAfter, key.schedule->delete_after);
    PutNumber(out, kScheduledSince, key.schedule->since);
  }
  PutNumber(out, kStaged, key.staged.number);
  PutNumber(out, kLeadServed, key.staged.served);
  PutNumber(out, kLeadCountedTo, key.staged.counted_to);
}

std::optional<StoredKey> ReadFormat2(const Engine& engine, ByteView bytes) {
  using enum KeyTag;
  Fields fields(bytes, kDeletionProtected, kLeadCountedTo);
  if (!fields.understood || !IsCurve(fields.Get<uint64_t>(kCurve))) return std::nullopt;
  StoredKey key;
  key.curve = fields.Get<Curve>(kCurve);
  key.purpose = fields.Get<Purpose>(kPurpose);
  key.enabled = fields.Get<bool>(kEnabled);
  key.published = fields.Get<bool>(kPublished);
  key.primary = fields.Get<uint32_t>(kPrimary);
  key.last_number = fields.Get<uint32_t>(kLastNumber);
  key.first_number = fields.Get<uint32_t>(kFirstNumber);
  key.created = fields.Get<int64_t>(kCreated);
  ReadSettings(fields, key);
  if (const auto revision = fields.Get<int64_t>(kDeletedAtRevision); revision != 0) {
    key.deletion = {revision, fields.Get<int64_t>(kDeleteTime), fields.Get<int64_t>(kPurgeTime),
                    fields.Get<uint32_t>(kDeletedVersion)};
  }
  key.unknown_fields = std::move(fields.unknown);
  for (const auto& [tag, value] : fields.known()) {
    if (tag != kVersion) continue;
    std::optional<KeyVersion> version = ReadVersion(engine, key.curve, value);
    if (!version) return std::nullopt;
    key.versions.push_back(*std::move(version));
  }
  return key;
}

// A string that grew would leave a copy of the scalar behind.
size_t RoomFor(const KeyVersion& version) {
  return kMaxKnownBytes + kMaxHeadBytes * version.certificates.size() +
         BytesOf(version.certificates) + version.unknown_fields.size();
}

SecretString WriteVersion(const KeyVersion& version) {
  using enum VersionTag;
  SecretString fields;
  std::string& out = fields.Reveal();
  out.reserve(RoomFor(version));
  PutNumber(out, kNumber, version.number);
  PutNumber(out, kEnabled, version.enabled);
  PutNumber(out, kCreated, version.created);
  PutField(out, kScalar, AsText(version.pair.private_key->Reveal()));
  PutField(out, kPoint, AsText(version.pair.public_key.point()));
  PutNumber(out, kPendingSince, version.pending_since);
  PutNumber(out, kPromoteWhenConfirmed, version.promote_when_confirmed);
  PutNumber(out, kRetired, version.retired);
  PutNumber(out, kCurveInNonce, version.pair.private_key->curve_in_nonce());
  for (const std::string& certificate : version.certificates) {
    PutField(out, kCertificate, certificate);
  }
  out.append(version.unknown_fields);
  return fields;
}

}  // namespace

SecretString WriteKeyRecord(const StoredKey& key) {
  using enum KeyTag;
  size_t room = kMaxKnownBytes + key.unknown_fields.size() + key.details.bytes() +
                kMaxHeadBytes * key.details.labels.size();
  for (const KeyVersion& version : key.versions) room += RoomFor(version);
  SecretString record;
  std::string& out = record.Reveal();
  out.reserve(room);
  out.push_back(kRecordFormat);
  PutNumber(out, kCurve, key.curve);
  PutNumber(out, kPurpose, key.purpose);
  PutNumber(out, kEnabled, key.enabled);
  PutNumber(out, kPublished, key.published);
  PutNumber(out, kPrimary, key.primary);
  PutNumber(out, kLastNumber, key.last_number);
  PutNumber(out, kFirstNumber, key.first_number);
  PutNumber(out, kCreated, key.created);
  WriteSettings(key, out);
  if (key.deletion) {
    PutNumber(out, kDeletedAtRevision, key.deletion->revision);
    PutNumber(out, kDeleteTime, key.deletion->time);
    PutNumber(out, kPurgeTime, key.deletion->purge_time);
    PutNumber(out, kDeletedVersion, key.deletion->version);
  }
  for (const KeyVersion& version : key.versions) {
    PutField(out, kVersion, WriteVersion(version).Reveal());
  }
  out.append(key.unknown_fields);
  return record;
}

std::optional<StoredKey> ReadKeyRecord(const Engine& engine, std::string_view record) {
  if (record.empty() || (record[0] != 1 && record[0] != kRecordFormat)) return std::nullopt;
  std::optional<StoredKey> key =
      (record[0] == 1 ? ReadFormat1 : ReadFormat2)(engine, AsBytes(record.substr(1)));
  if (key && key->exists() && key->Find(key->primary) == nullptr) return std::nullopt;
  if (key && key->staged.number != 0 && key->Find(key->staged.number) == nullptr) key->staged = {};
  return key;
}

}  // namespace ecsm::server
