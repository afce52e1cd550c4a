// The numbers and keys of Ed25519 and X25519: their encodings, parsing and generation.
#include <endian.h>

#include <cstring>

#include "scheme/curve25519.h"
#include "scheme/key_maker.h"
#include "scheme/nonce.h"

namespace ecsm::curve25519 {
namespace {

constexpr uint64_t kBit255 = uint64_t{1} << 63;  // In word 3.

bool IsEdwards(const CurveInfo& curve) { return curve.form == CurveForm::kEdwards; }

// For public numbers only, since copies are left behind.
Encoding Encode(const Words& words) {
  Encoding bytes;
  ToLittleEndian(words, bytes);
  return bytes;
}

// What the generator is multiplied by. It is never zero: no clamped number is a multiple of the
// order, since 8 times the order is above 2^255.
ECSM_WIPED_BY_CALLER void LoadReducedScalar(const Context& context, ByteView secret, Words& k) {
  Wiped<Digest512> expanded;
  const auto scalar = std::span(expanded).first<kBytes>();
  if (IsEdwards(context.curve)) {
    ExpandSeed(secret, expanded);
  } else {
    std::copy_n(secret.begin(), kBytes, scalar.begin());
    Clamp(scalar);
  }
  k = Reduced(context, scalar);
}

PublicKey PublicKeyOf(const CurveInfo& curve, const Product& product) {
  if (IsEdwards(curve)) {
    MarkPublic(&product.x, sizeof product.x);  // It follows from the encoding.
    return KeyMaker::Public(curve.id, EncodeEdwards(product), Encode(product.x));
  }
  return KeyMaker::Public(curve.id, Encode(product.x));
}

}  // namespace

Words FromLittleEndian(ByteView bytes) {
  Words words{};
  std::memcpy(words.data(), bytes.data(), bytes.size());
  for (uint64_t& word : words) word = le64toh(word);
  return words;
}

void ToLittleEndian(const Words& words, std::span<uint8_t> bytes) {
  for (size_t i = 0; i < kBytes / 8; ++i) StoreChunk<uint64_t>(bytes[0], i, htole64(words[i]));
}

// Horner's rule on digits of 31 bytes, which are below the order as mul_add wants.
Words Reduced(const Context& context, ByteView bytes) {
  constexpr size_t kDigitBytes = 31;
  constexpr Words kRadix = {0, 0, 0, uint64_t{1} << 56};
  size_t start = (bytes.size() - 1) / kDigitBytes * kDigitBytes;
  Words sum = FromLittleEndian(bytes.subspan(start));
  while (start > 0) {
    start -= kDigitBytes;
    context.functions.mul_add(sum, kRadix, FromLittleEndian(bytes.subspan(start, kDigitBytes)),
                              sum);
  }
  return sum;
}

void Clamp(std::span<uint8_t, kBytes> scalar) {
  scalar.front() &= 0xf8;
  scalar.back() = (scalar.back() & 0x3f) | 0x40;
}

void ExpandSeed(ByteView seed, Digest512& expanded) {
  Digest(Hash::kSha512, {seed}, expanded.data());
  Clamp(std::span(expanded).first<kBytes>());
}

Encoding EncodeEdwards(const Product& product) {
  Encoding point = Encode(product.y);
  point.back() |= static_cast<uint8_t>(product.y_bit << 7);
  MarkPublic(point.data(), point.size());
  return point;
}

Encoding EncodeEdwards(const PlainPoint& point) {
  Encoding encoding = Encode(point.y);
  encoding.back() |= static_cast<uint8_t>(point.x[0] << 7);
  return encoding;
}

Result<PrivateKey> ParsePrivateKey(const CurveInfo& curve, ByteView secret) {
  if (secret.size() != kBytes) {
    return Status::Invalid("scalar", IsEdwards(curve) ? "must be the 32-byte seed of RFC 8032"
                                                      : "must be the 32 bytes of RFC 7748");
  }
  PrivateKey key = KeyMaker::Private(curve.id, secret);
  MarkSecret(key.Reveal().data(), kBytes);
  if (!IsEdwards(curve)) return key;

  // Two signatures of one message under different public halves would give the key away, so the
  // half that signing uses comes from the seed and from nowhere else.
  static const KernelSet kBest(UnitsFor(AvailableBackends().back()));
  Team alone;
  const Result<PublicKey> half = curve25519::DerivePublicKey(
      {curve, kBest.functions(curve.id), kBest, Strategy::kSequential, alone}, key);
  if (!half) return half.error();
  KeyMaker::SetPublicHalf(key, *half);
  return key;
}

Result<PublicKey> ParsePointVartime(const CurveInfo& curve, const CurveFunctions& functions,
                                    ByteView point) {
  if (point.size() != kBytes) return Status::Invalid("point", "must be 32 bytes on this curve");
  Words given = FromLittleEndian(point);
  const bool top_bit = (given[3] & kBit255) != 0;
  given[3] &= ~kBit255;
  Words x{};
  const std::string_view fault =
      IsEdwards(curve) ? functions.decompress(given, top_bit, x) : functions.validate(given, {});
  if (!fault.empty()) return Status::Invalid("point", fault);
  return KeyMaker::Public(curve.id, point, Encode(x));
}

PlainPoint PointOf(const CurveInfo& curve, ByteView encoding, ByteView edwards_x) {
  Words given = FromLittleEndian(encoding);
  given[3] &= ~kBit255;
  return IsEdwards(curve) ? PlainPoint{FromLittleEndian(edwards_x), given} : PlainPoint{given, {}};
}

Result<PublicKey> DerivePublicKey(const Context& context, const PrivateKey& key) {
  const CalleeWiper wiper;
  Wiped<Product> product = Product{};
  LoadReducedScalar(context, key.Reveal(), product.k);
  context.Multiply(ProductKind::kGenerator, {static_cast<Product*>(&product), 1});
  if (!product.ok) return kOffCurveResult;
  return PublicKeyOf(context.curve, product);
}

// Any 32 bytes are a private key.
void RunBatch(const Context& context, std::span<GenerateKeyOp* const> ops) {
  const CalleeWiper wiper;
  Batch<Encoding> secrets;
  while (secrets.size() < ops.size()) secrets.Add();
  if (!FillSecretRandom({reinterpret_cast<uint8_t*>(&secrets[0]), secrets.all().size_bytes()})) {
    for (GenerateKeyOp* op : ops) op->status = kNoRandomness;
    return;
  }
  Batch<Product> products;
  for (const Encoding& secret : secrets.all()) LoadReducedScalar(context, secret, products.Add().k);
  context.Multiply(ProductKind::kGenerator, products.all());
  for (size_t i = 0; i < ops.size(); ++i) {
    GenerateKeyOp& op = *ops[i];
    op.status = products[i].ok ? Status() : kOffCurveResult;
    if (!products[i].ok) continue;
    op.public_key = PublicKeyOf(context.curve, products[i]);
    op.private_key = KeyMaker::Private(context.curve.id, secrets[i]);
    if (IsEdwards(context.curve)) KeyMaker::SetPublicHalf(*op.private_key, *op.public_key);
  }
}

}  // namespace ecsm::curve25519
