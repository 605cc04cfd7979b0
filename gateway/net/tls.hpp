#pragma once

#include <memory>
#include <mutex>
#include <string>

struct ssl_st;
struct ssl_ctx_st;

namespace ramen {

struct TlsFree {
  void operator()(ssl_st* session) const;
  void operator()(ssl_ctx_st* context) const;
};
using TlsSession = std::unique_ptr<ssl_st, TlsFree>;
using TlsContext = std::unique_ptr<ssl_ctx_st, TlsFree>;

/// The listener's certificate. Any thread may use it.
class TlsServer {
 public:
  /// Throws `std::runtime_error`.
  TlsServer(std::string cert_path, std::string key_path);

  /// Reads the files again, for new connections. If it throws, the old certificate stays.
  void reload();

  TlsSession accept(int fd);

 private:
  std::string cert_path_;
  std::string key_path_;
  std::mutex mutex_;
  TlsContext context_;
};

/// Makes sessions that verify the peer. Any thread may use it.
class TlsClient {
 public:
  /// Trusts the certificates in `ca_path`, or if that is empty the system's. The other two are its own certificate and
  /// key, or empty. Throws `std::runtime_error`.
  TlsClient(const std::string& ca_path, std::string cert_path, std::string key_path);

  /// Reads its own certificate afresh, so a renewal needs no restart. Throws `std::runtime_error`.
  TlsSession connect(int fd, const std::string& host) const;

 private:
  TlsSession make_session() const;

  std::string cert_path_;
  std::string key_path_;
  TlsContext context_;
};

}  // namespace ramen
