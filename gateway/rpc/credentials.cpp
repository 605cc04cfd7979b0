#include "gateway/rpc/credentials.hpp"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include <mutex>
#include <stdexcept>
#include <utility>

#include "gateway/base/clock.hpp"
#include "gateway/base/files.hpp"
#include "gateway/base/log.hpp"
#include "gateway/net/tls.hpp"

namespace ramen {
namespace {

/// On gRPC's C interface, because its file watcher refuses every connection while the files are bad.
class RenewedCredentials final : public grpc::ServerCredentials {
 public:
  RenewedCredentials(std::string cert_path, std::string key_path)
      : cert_path_(std::move(cert_path)), key_path_(std::move(key_path)) {}

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  struct Files {
    std::string key;
    std::string chain;
    bool operator==(const Files&) const = default;
  };

  int AddPortToServer(const std::string& address, grpc_server* server) override {
    const auto fetch = [](void* self, grpc_ssl_server_certificate_config** config) {
      *config = static_cast<RenewedCredentials*>(self)->renewal();
      return *config ? GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW : GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    };
    grpc_server_credentials* credentials =
        grpc_ssl_server_credentials_create_with_options(grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE, fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  /// Called at the start and for each handshake. Null keeps the present certificate.
  grpc_ssl_server_certificate_config* renewal() {
    const std::scoped_lock lock(mutex_);
    if (!reads_.is_due(instant_now())) return nullptr;
    try {
      Files files{read_file(key_path_), read_file(cert_path_)};
      if (files != served_) {
        const TlsServer check(cert_path_, key_path_);
      }
      has_warned_ = false;
      if (std::exchange(served_, files) == files) return nullptr;
      const grpc_ssl_pem_key_cert_pair pair{served_.key.c_str(), served_.chain.c_str()};
      // The library insists on roots for clients' certificates, though none is asked for.
      return grpc_ssl_server_certificate_config_create(served_.chain.c_str(), &pair, 1);
    } catch (const std::runtime_error& error) {
      if (!std::exchange(has_warned_, true)) log::warn("{}; gRPC keeps the old certificate", error.what());
      return nullptr;
    }
  }

  std::string cert_path_;
  std::string key_path_;
  std::mutex mutex_;
  Files served_;
  Interval reads_{std::chrono::seconds(1)};
  bool has_warned_ = false;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> server_credentials(const std::string& cert_path, const std::string& key_path) {
  if (cert_path.empty()) return grpc::InsecureServerCredentials();
  return std::make_shared<RenewedCredentials>(cert_path, key_path);
}

}  // namespace ramen
