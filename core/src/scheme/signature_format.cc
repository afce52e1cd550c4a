#include "scheme/signature_format.h"

#include <optional>

#include "scheme/numbers.h"

namespace ecsm {
namespace {

constexpr uint8_t kInteger = 0x02;
constexpr uint8_t kSequence = 0x30;
constexpr uint8_t kOneLengthByte = 0x81;

// The fewest bytes that leave the sign bit clear.
size_t IntegerBytes(const Words& x) { return Number{x}.BitLengthVartime() / 8 + 1; }

// Takes one element off the front and returns its contents. No signature needs a length above 255.
std::optional<ByteView> TakeElement(ByteView& bytes, uint8_t tag) {
  if (bytes.size() < 2 || bytes[0] != tag) return std::nullopt;
  size_t header = 2;
  if (bytes[1] >= 0x80) {
    if (bytes[1] != kOneLengthByte || bytes.size() < 3 || bytes[2] < 0x80) return std::nullopt;
    header = 3;
  }
  const size_t length = bytes[header - 1];
  if (length > bytes.size() - header) return std::nullopt;
  const ByteView contents = bytes.subspan(header, length);
  bytes = bytes.subspan(header + length);
  return contents;
}

std::string_view TakeInteger(ByteView& bytes, size_t order_bytes, Words& x) {
  const std::optional<ByteView> element = TakeElement(bytes, kInteger);
  if (!element || element->empty())
    return "the signature's DER sequence does not hold two integers";
  ByteView digits = *element;
  if (digits[0] >= 0x80) return "r or s is negative";
  if (digits[0] == 0 && digits.size() > 1) {
    if (digits[1] < 0x80) return "r or s has a leading zero that DER forbids";
    digits = digits.subspan(1);
  }
  if (digits.size() > order_bytes) return "r or s is longer than the order";
  x = FromBigEndian(digits);
  return "";
}

}  // namespace

SignatureBytes EncodeSignatureVartime(const Signature& signature, SignatureFormat format,
                                      size_t order_bytes) {
  SignatureBytes bytes;
  if (format == SignatureFormat::kRaw) {
    ToBigEndian(signature.r, bytes.Extend(order_bytes));
    ToBigEndian(signature.s, bytes.Extend(order_bytes));
    return bytes;
  }
  const size_t length = 4 + IntegerBytes(signature.r) + IntegerBytes(signature.s);
  bytes.Append(kSequence);
  if (length >= 0x80) bytes.Append(kOneLengthByte);
  bytes.Append(static_cast<uint8_t>(length));
  for (const Words* x : {&signature.r, &signature.s}) {
    const size_t size = IntegerBytes(*x);
    bytes.Append(kInteger);
    bytes.Append(static_cast<uint8_t>(size));
    ToBigEndian(*x, bytes.Extend(size));
  }
  return bytes;
}

std::string_view DecodeSignatureVartime(ByteView bytes, SignatureFormat format, size_t order_bytes,
                                        Signature& signature) {
  if (format == SignatureFormat::kRaw) {
    if (bytes.size() != 2 * order_bytes)
      return "a raw signature must be twice as long as the order";
    signature = {FromBigEndian(bytes.first(order_bytes)), FromBigEndian(bytes.last(order_bytes))};
    return "";
  }
  std::optional<ByteView> contents = TakeElement(bytes, kSequence);
  if (!contents)
    return "the signature is not a DER sequence; if it is r then s, ask for the raw format";
  if (!bytes.empty()) return "the signature has bytes after its DER sequence";
  for (Words* x : {&signature.r, &signature.s}) {
    const std::string_view fault = TakeInteger(*contents, order_bytes, *x);
    if (!fault.empty()) return fault;
  }
  return contents->empty() ? "" : "the signature's DER sequence holds more than r and s";
}

}  // namespace ecsm
