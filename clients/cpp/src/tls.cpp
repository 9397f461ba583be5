#include "tls.hpp"

#include <openssl/ssl.h>

#include <filesystem>
#include <stdexcept>

namespace aos2 {
namespace {

thread_local SSL_CTX* newest_context = nullptr;

void note_context(void* context, void*, CRYPTO_EX_DATA*, int, long, void*) {
  newest_context = static_cast<SSL_CTX*>(context);
}

proton::ssl_client_options with_own_certificate(const Tls& tls) {
  constexpr auto verify = proton::ssl::VERIFY_PEER_NAME;
  if (tls.cert.empty()) return {verify};
  // With no password at all, OpenSSL would ask the terminal for that of an encrypted key.
  const proton::ssl_certificate own(tls.cert, tls.key, "");
  // Proton takes no certificate without a file to trust, which `trust_only` then forgets.
  return {own, tls.cert, verify};
}

bool trust_only(SSL_CTX* context, const std::string& ca) {
  X509_STORE* store = X509_STORE_new();
  if (!store) return false;
  SSL_CTX_set_cert_store(context, store);
  if (ca.empty()) return SSL_CTX_set_default_verify_paths(context) == 1;
  if (std::filesystem::is_directory(ca)) return SSL_CTX_load_verify_locations(context, nullptr, ca.c_str()) == 1;
  return SSL_CTX_load_verify_locations(context, ca.c_str(), nullptr) == 1;
}

}  // namespace

/// Proton adds the system's CAs to every context, and keeps the context to itself. OpenSSL tells of each that is made.
proton::ssl_client_options ssl_options_of(const Tls& tls) {
  [[maybe_unused]] static const int hook = SSL_CTX_get_ex_new_index(0, nullptr, note_context, nullptr, nullptr);
  newest_context = nullptr;
  const proton::ssl_client_options options = with_own_certificate(tls);
  if (!newest_context) throw std::runtime_error("Qpid Proton uses another TLS library; link both to the same OpenSSL");
  if (!trust_only(newest_context, tls.ca)) {
    throw std::runtime_error("cannot read the CA certificates of " + (tls.ca.empty() ? "the system" : tls.ca));
  }
  return options;
}

}  // namespace aos2
