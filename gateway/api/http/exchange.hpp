#pragma once

#include "gateway/access/gate.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/node/device_request.hpp"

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

  // Query parameters that several routes have.
  std::string topic() const;
  std::optional<MessageId> message_id(std::string_view field, std::string_view noun) const;
  std::size_t limit() const;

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
