#include "keys/key_record.h"

namespace ecsm::server {
namespace {

constexpr uint8_t kFormat = 1;
constexpr size_t kHeaderBytes = 13;
constexpr size_t kMaxVersionBytes = 16 + 3 * kMaxElementBytes;

template <typename Number>
void Put(std::string& out, Number value) {
  for (size_t i = sizeof value; i-- > 0;) {
    out.push_back(static_cast<char>(static_cast<uint64_t>(value) >> (8 * i)));
  }
}

void PutBytes(std::string& out, ByteView bytes) {
  Put(out, static_cast<uint8_t>(bytes.size()));
  out.append(AsText(bytes));
}

// Past the end it gives zeros and empty strings, and remembers.
class Reader {
 public:
  explicit Reader(ByteView bytes) : rest_(bytes) {}

  template <typename Number>
  Number Take() {
    uint64_t value = 0;
    for (const uint8_t byte : Next(sizeof(Number))) value = value << 8 | byte;
    return static_cast<Number>(value);
  }
  ByteView TakeBytes() { return Next(Take<uint8_t>()); }

  bool at_end() const { return rest_.empty(); }
  bool overran() const { return overran_; }

 private:
  ByteView Next(size_t count) {
    if (count > rest_.size()) {
      overran_ = true;
      return rest_ = {};
    }
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  ByteView rest_;
  bool overran_ = false;
};

}  // namespace

SecretString WriteKeyRecord(const StoredKey& key) {
  SecretString record;
  std::string& out = record.Reveal();
  out.reserve(kHeaderBytes + key.versions.size() * kMaxVersionBytes);
  Put(out, kFormat);
  Put(out, key.curve);
  Put(out, key.purpose);
  Put(out, key.enabled);
  Put(out, key.published);
  Put(out, key.primary);
  Put(out, key.last_number);
  for (const KeyVersion& version : key.versions) {
    Put(out, version.number);
    Put(out, version.enabled);
    Put(out, version.created);
    PutBytes(out, version.pair.private_key.Reveal());
    PutBytes(out, version.pair.public_key.point());
  }
  return record;
}

std::optional<StoredKey> ReadKeyRecord(const Engine& engine, std::string_view record) {
  Reader in(AsBytes(record));
  if (in.Take<uint8_t>() != kFormat) return std::nullopt;
  const auto curve = in.Take<uint8_t>();
  if (curve < 1 || curve > AllCurves().size()) return std::nullopt;

  StoredKey key;
  key.curve = static_cast<Curve>(curve);
  key.purpose = in.Take<Purpose>();
  key.enabled = in.Take<bool>();
  key.published = in.Take<bool>();
  key.primary = in.Take<uint32_t>();
  key.last_number = in.Take<uint32_t>();
  while (!in.at_end()) {
    const auto number = in.Take<uint32_t>();
    const auto enabled = in.Take<bool>();
    const auto created = in.Take<int64_t>();
    Result<PrivateKey> private_key = PrivateKey::Parse(key.curve, in.TakeBytes());
    const Result<PublicKey> public_key = engine.ParsePublicKey(key.curve, in.TakeBytes());
    if (!private_key || !public_key) return std::nullopt;
    key.versions.push_back({number, enabled, created, {*std::move(private_key), *public_key}});
  }
  if (in.overran() || (key.exists() && key.Find(key.primary) == nullptr)) return std::nullopt;
  return key;
}

}  // namespace ecsm::server
