// Walks through DER, far enough to hand out parts of public keys and certificates as they are.
#pragma once

#include <openssl/asn1.h>
#include <openssl/err.h>

#include <string>
#include <string_view>

#include "locks.h"

namespace ecsm::pkcs11 {

struct DerElement {
  std::string_view whole;
  std::string_view content;
};

// Removes the first element from `der`. If that is malformed, the result is empty.
inline DerElement TakeDer(std::string_view& der) {
  const auto* start = reinterpret_cast<const unsigned char*>(der.data());
  const unsigned char* content = start;
  long size = 0;
  int tag = 0;
  int tag_class = 0;
  const InOpenSsl inside;
  ERR_set_mark();
  const int result = ASN1_get_object(&content, &size, &tag, &tag_class, std::ssize(der));
  ERR_pop_to_mark();
  if ((result & 0x80) != 0) return {};
  const std::string_view whole = der.substr(0, content - start + size);
  der.remove_prefix(whole.size());
  return {whole, whole.substr(content - start)};
}

// For at most 255 bytes, which any point is.
inline std::string OctetString(std::string_view bytes) {
  std::string der = bytes.size() < 128 ? "\x04" : "\x04\x81";
  der += static_cast<char>(bytes.size());
  return der.append(bytes);
}

}  // namespace ecsm::pkcs11
