#pragma once

#include <map>

#include "gateway/http/request.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/net/connection_set.hpp"

namespace ramen {

/// What an `HttpServer` serves.
class RequestHandler {
 public:
  /// Whole lines, for any answer to `request`, an error too.
  virtual std::string common_headers(const Request& request) = 0;

  /// Called before a large body is read. Throws `Error` for a request that would be refused whatever its body, and
  /// otherwise returns whether it needs no credential.
  virtual bool screen(const Request& request, const Responder& responder) = 0;

  virtual void serve(Request request, Responder responder) = 0;

  /// If so, a connection is closed after its answer.
  virtual bool is_draining() const = 0;

 protected:
  ~RequestHandler() = default;
};

struct HttpOptions {
  std::size_t header_bytes;
  std::size_t body_bytes;
  Duration request_timeout;
  Duration idle_timeout;
};

struct HttpStats {
  std::uint64_t connections = 0;
  std::map<unsigned, std::uint64_t> responses;  ///< By status.
};

/// Speaks HTTP/1 on one loop's sockets. Its `stats` must outlive their connections.
class HttpServer {
 public:
  /// A connection is charged to `strangers` until the handler gives it another account.
  HttpServer(ConnectionSet& connections, std::shared_ptr<Account> strangers, const HttpOptions& options,
             RequestHandler& handler, HttpStats& stats)
      : connections_(connections),
        strangers_(std::move(strangers)),
        options_(options),
        handler_(handler),
        stats_(stats) {}

  void serve(Socket socket);

 private:
  friend class HttpConnection;

  ConnectionSet& connections_;
  std::shared_ptr<Account> strangers_;
  HttpOptions options_;
  RequestHandler& handler_;
  HttpStats& stats_;
};

}  // namespace ramen
