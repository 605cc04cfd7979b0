#pragma once

#include <string>
#include <vector>

#include "gateway/app/worker.hpp"
#include "gateway/http/request.hpp"
#include "gateway/http/responder.hpp"

namespace ramen {

/// A request that has passed the access check, as its route sees it. A route answers, or throws `Error`.
struct Call {
  const Limits& limits() const { return worker.settings.limits; }

  /// The token's user, or else the one that the request names. Empty if there is none.
  std::string user() const;

  /// Throws if there is no user.
  DeviceKey device_key() const;
  bool is_ephemeral() const;

  /// The peer, or whom it speaks for if it is a trusted proxy.
  Address client_address() const;

  /// What answers with `encode` of a result, or with its error.
  template <class T, class Encode>
  Done<T> answer_with(unsigned status, Encode encode) const {
    return [answer = responder, status, encode](const Result<T>& result) {
      answer.send(result ? Response{status, encode(*result)} : Response::of(result.error()));
    };
  }

  Worker& worker;
  Request request;
  Responder responder;
  Principal principal = {};
  std::shared_ptr<Account> account = {};    ///< Null on a route that needs no credential.
  std::vector<std::string> arguments = {};  ///< The path's variable parts, decoded.
};

}  // namespace ramen
