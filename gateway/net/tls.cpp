#include "gateway/net/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>
#include <stdexcept>

#include "gateway/net/address.hpp"

namespace ramen {
namespace {

[[noreturn]] void fail(std::string_view what) {
  const auto code = ERR_get_error();
  const char* reason = ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
  ERR_clear_error();
  throw std::runtime_error(fmt::format("{}: {}", what, reason ? reason : "it is not usable"));
}

TlsContext make_context(const SSL_METHOD* method) {
  ERR_clear_error();
  TlsContext context(SSL_CTX_new(method));
  if (!context) fail("cannot start TLS");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  // An unfinished write is retried from another buffer, and an idle connection keeps none.
  SSL_CTX_set_mode(context.get(),
                   SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  // There is no one to ask for a pass phrase.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  return context;
}

}  // namespace

void TlsFree::operator()(ssl_st* session) const {
  SSL_free(session);
}

void TlsFree::operator()(ssl_ctx_st* context) const {
  SSL_CTX_free(context);
}

TlsServer::TlsServer(std::string cert_path, std::string key_path)
    : cert_path_(std::move(cert_path)), key_path_(std::move(key_path)) {
  reload();
}

void TlsServer::reload() {
  TlsContext context = make_context(TLS_server_method());
  if (SSL_CTX_use_certificate_chain_file(context.get(), cert_path_.c_str()) != 1) {
    fail("cannot use --tls-cert " + cert_path_);
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), key_path_.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    fail("cannot use --tls-key " + key_path_);
  }
  const std::scoped_lock lock(mutex_);
  context_ = std::move(context);
}

TlsSession TlsServer::accept(int fd) {
  const std::scoped_lock lock(mutex_);
  TlsSession session(SSL_new(context_.get()));
  if (!session || SSL_set_fd(session.get(), fd) != 1) throw std::bad_alloc();
  SSL_set_accept_state(session.get());
  return session;
}

TlsClient::TlsClient(const std::string& ca_path, std::string cert_path, std::string key_path)
    : cert_path_(std::move(cert_path)), key_path_(std::move(key_path)), context_(make_context(TLS_client_method())) {
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  const int loaded = ca_path.empty() ? SSL_CTX_set_default_verify_paths(context_.get())
                                     : SSL_CTX_load_verify_file(context_.get(), ca_path.c_str());
  if (loaded != 1) fail("cannot use the certificates in " + ca_path);
  make_session();
}

TlsSession TlsClient::make_session() const {
  TlsSession session(SSL_new(context_.get()));
  if (!session) throw std::bad_alloc();
  if (cert_path_.empty()) return session;
  ERR_clear_error();
  if (SSL_use_certificate_chain_file(session.get(), cert_path_.c_str()) != 1)
    fail("cannot use the client certificate " + cert_path_);
  if (SSL_use_PrivateKey_file(session.get(), key_path_.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_check_private_key(session.get()) != 1) {
    fail("cannot use the client key " + key_path_);
  }
  return session;
}

TlsSession TlsClient::connect(int fd, const std::string& host) const {
  TlsSession session = make_session();
  if (SSL_set_fd(session.get(), fd) != 1 || SSL_set1_host(session.get(), host.c_str()) != 1) throw std::bad_alloc();
  if (!Address::parse(host)) SSL_set_tlsext_host_name(session.get(), host.c_str());
  SSL_set_connect_state(session.get());
  return session;
}

}  // namespace ramen
