#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <string>

namespace ramen {

/// TLS if there is a certificate, which is then renewed from its files. Keep it as long as the server.
std::shared_ptr<grpc::ServerCredentials> server_credentials(const std::string& cert_path, const std::string& key_path);

}  // namespace ramen
