#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/budget.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/http/response.hpp"
#include "gateway/net/socket.hpp"

namespace ramen {

class HttpConnection;

/// A socket whose request has been read and not answered.
struct Handoff {
  Socket socket;
  std::shared_ptr<Account> account;
  std::string early_input;  ///< What came after the request.
  std::string headers;      ///< Header lines, such as CORS, that any answer must include.
};

/// Answers one request, once, on its loop. It does nothing if the client has gone.
class Responder {
 public:
  Responder(HttpConnection& connection, Lifetime::Handle lifetime)
      : connection_(&connection), lifetime_(std::move(lifetime)) {}

  void send(const Response& response) const;
  void fail(const Error& error) const { send(Response::of(error)); }

  /// Lets the connection in as `account`'s. Throws as `Account::take_seat` does.
  void seat(const std::shared_ptr<Account>& account) const;
  bool is_seated() const;

  /// Takes the socket for a stream.
  std::optional<Handoff> take_over() const;

 private:
  /// Null once it has closed.
  HttpConnection* open_connection() const;

  HttpConnection* connection_;
  Lifetime::Handle lifetime_;
};

}  // namespace ramen
