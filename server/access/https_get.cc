#include "access/https_get.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "support/files.h"
#include "support/openssl.h"
#include "support/secret_text.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

struct Download {
  static size_t Take(char* bytes, size_t /*one*/, size_t count, void* self) {
    auto& download = *static_cast<Download*>(self);
    download.too_large = download.body.size() + count > download.request.max_bytes;
    if (download.too_large) return 0;
    download.body.append(bytes, count);
    return count;
  }

  static int ShouldStop(void* self, curl_off_t /*due*/, curl_off_t /*received*/,
                        curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    return static_cast<Download*>(self)->request.stop.stop_requested() ? 1 : 0;
  }

  const HttpsRequest& request;
  std::string body = {};
  bool too_large = false;
};

absl::StatusOr<SecretString> ReadBearer(const std::filesystem::path& file) {
  ECSM_ASSIGN_OR_RETURN(const SecretString text, ReadTextFile(file));
  SecretString token;
  token.Reveal() = Trimmed(text.Reveal());
  uint32_t printable = ~0U;
  for (const char c : token.Reveal()) printable &= ct::Within(c, '!', '~');
  // Public: every real token gives the same answer.
  if (ct::Declassify(printable) && !token.Reveal().empty()) return token;
  return absl::InvalidArgumentError(file.string() + " must hold one token and nothing else");
}

}  // namespace

absl::StatusOr<std::string> HttpsGet(const HttpsRequest& request) {
  static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  Download download = {request};
  std::array<char, CURL_ERROR_SIZE> cause{};
  const Owned<CURL, curl_easy_cleanup> curl(initialized == CURLE_OK ? curl_easy_init() : nullptr);
  if (!curl) return absl::InternalError("libcurl cannot start");

  CURLcode outcome = CURLE_OK;
  const auto set = [&](CURLoption option, auto value) {
    if (outcome == CURLE_OK) outcome = curl_easy_setopt(curl.get(), option, value);
  };
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(request.deadline -
                                                                 std::chrono::steady_clock::now());
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "https");
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  set(CURLOPT_USERAGENT, "ecsmd");
  set(CURLOPT_TIMEOUT_MS, std::max<long>(left.count(), 1));  // Zero would be no limit.
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Or it waits past the deadline for a name server.
  set(CURLOPT_WRITEFUNCTION, &Download::Take);
  set(CURLOPT_WRITEDATA, &download);
  set(CURLOPT_XFERINFOFUNCTION, &Download::ShouldStop);
  set(CURLOPT_XFERINFODATA, &download);
  set(CURLOPT_NOPROGRESS, 0L);
  const char* authorities =
      request.ca_file.empty() ? std::getenv("SSL_CERT_FILE") : request.ca_file.c_str();
  if (authorities != nullptr && *authorities != '\0') {
    set(CURLOPT_CAINFO, authorities);
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (!request.token_file.empty()) {
    ECSM_ASSIGN_OR_RETURN(const SecretString token, ReadBearer(request.token_file));
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, token.Reveal().c_str());
  }
  if (outcome == CURLE_OK) outcome = curl_easy_perform(curl.get());

  if (download.too_large) {
    return absl::UnavailableError(
        absl::StrCat("the answer is larger than ", request.max_bytes >> 10, " KiB"));
  }
  if (outcome != CURLE_OK) {
    return absl::UnavailableError(
        absl::CHexEscape(cause[0] != '\0' ? cause.data() : curl_easy_strerror(outcome)));
  }
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status != 200) return absl::UnavailableError(absl::StrCat("the answer has status ", status));
  return std::move(download.body);
}

}  // namespace ecsm::server
