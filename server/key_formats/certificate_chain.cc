#include "key_formats/certificate_chain.h"

#include <openssl/err.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "key_formats/asn1_structures.h"
#include "support/pem.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

absl::Status BadChain(const auto&... cause) {
  return absl::InvalidArgumentError(absl::StrCat(cause...));
}

}  // namespace

size_t BytesOf(const CertificateChain& chain) {
  size_t bytes = 0;
  for (const std::string& certificate : chain) bytes += certificate.size();
  return bytes;
}

absl::StatusOr<CertificateChain> ReadChainPem(std::string_view pem) {
  if (pem.size() > kMaxChainPemBytes) {
    return BadChain("is over the limit of ", kMaxChainPemBytes >> 10, " KiB");
  }
  ECSM_ASSIGN_OR_RETURN(const std::vector<PemBlock> blocks, SplitPem(pem));
  CertificateChain chain;
  for (const PemBlock& block : blocks) {
    if (block.label != "CERTIFICATE") {
      return BadChain(
          "holds ",
          block.label.ends_with("PRIVATE KEY") ? "a private key" : "another kind of block",
          "; send only those marked BEGIN CERTIFICATE");
    }
    ECSM_ASSIGN_OR_RETURN(const SecretString der, block.Der());
    chain.emplace_back(der.Reveal());
  }
  return chain;
}

absl::Status CheckChain(const CertificateChain& chain) {
  if (chain.size() > kMaxChainLength) {
    return BadChain("has more than ", kMaxChainLength, " certificates, the most allowed");
  }
  if (BytesOf(chain) > kMaxChainBytes) {
    return BadChain("is over the limit of ", kMaxChainBytes >> 10, " KiB as DER");
  }
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  asn1::Decoded<asn1::Certificate> previous;
  for (size_t i = 0; i < chain.size(); ++i) {
    auto next = asn1::Decode<asn1::Certificate>(chain[i]);
    if (!next) return BadChain("has no valid X.509 certificate as its item ", i + 1);
    if (previous && X509_NAME_cmp(previous->contents->issuer, next->contents->subject) != 0) {
      return BadChain("is out of order: certificate ", i + 1, " is not the issuer of certificate ",
                      i, "; put the key's own first, and each issuer after what it signed");
    }
    previous = std::move(next);
  }
  return absl::OkStatus();
}

std::string WriteChainPem(const CertificateChain& chain) {
  std::string pem;
  for (const std::string& certificate : chain) {
    pem += WritePemBlock("CERTIFICATE", certificate).Reveal();
  }
  return pem;
}

}  // namespace ecsm::server
