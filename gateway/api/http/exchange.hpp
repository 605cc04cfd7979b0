#pragma once

#include "gateway/access/gate.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/node/device_request.hpp"
#include "gateway/node/users.hpp"

namespace ramen {

/// A request that has passed the gate, and the way to answer it. A route answers, or throws `Error`.
struct Exchange {
  std::string user() const { return read_user(request, admission.principal, limits); }
  DeviceKey device_key() const { return read_device_key(request, admission.principal, limits); }

  /// The user that the path names.
  const std::string& named_user() const {
    check_name("user", arguments.front(), limits);
    return arguments.front();
  }

  /// The message that the path names last.
  MessageId named_message() const;

  // Query parameters that several routes have.
  std::string topic() const;
  std::optional<MessageId> message_id(std::string_view field, std::string_view noun) const;
  std::size_t limit(std::size_t usual = 50) const;

  static constexpr std::size_t most_limit = 1000;

  /// Goes on to `serve` if the credential covers the topic, or else once a grant is found to. This may be moved from.
  void admit_to(const std::string& topic, Users& users, std::function<void(Exchange&)> serve);

  /// A callback that answers with `status` and `encode(value)`, or with the error.
  template <class T, class Encode>
  Done<T> answer_with(unsigned status, Encode encode) const {
    return [answer = responder, status, encode](const Result<T>& result) {
      answer.send(result ? Response{status, encode(*result)} : Response::of(result.error()));
    };
  }

  const Limits& limits;
  Request request;
  Responder responder;
  Admission admission = {};
  std::vector<std::string> arguments = {};  ///< The path's variable parts, decoded.
};

}  // namespace ramen
