#include "doors/grpc/tls_buffers.h"

#include <dlfcn.h>
#include <openssl/ssl.h>

#include <new>

#include "ecsm/bytes.h"

namespace ecsm::server {
namespace {

// OpenSSL calls this for each context that it makes.
void WipeWhatIsRead(void* context, void* /*data*/, CRYPTO_EX_DATA* /*all_data*/, int /*index*/,
                    long /*number*/, void* /*pointer*/) {
  SSL_CTX_set_options(static_cast<SSL_CTX*>(context), SSL_OP_CLEANSE_PLAINTEXT);
}

}  // namespace

void WipeTlsBuffersAfterUse() {
  static const int index = SSL_CTX_get_ex_new_index(0, nullptr, WipeWhatIsRead, nullptr, nullptr);
  if (index < 0) throw std::bad_alloc();
}

}  // namespace ecsm::server

// A program's own definition comes before that of a library. gRPC copies each record into the
// connection's buffer, passes that here, and never reads it again (SslProtectorProtect). It is the
// only server in this program to use this function: the HTTP listeners call SSL_write_ex.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int SSL_write(SSL* connection, const void* bytes, int size) {
  static const auto original =
      reinterpret_cast<decltype(&SSL_write)>(dlsym(RTLD_NEXT, "SSL_write"));
  const int written = original(connection, bytes, size);
  if (written > 0 && SSL_is_server(connection) == 1) ecsm::Wipe(const_cast<void*>(bytes), written);
  return written;
}
