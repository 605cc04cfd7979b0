#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ramen {

/// A request to another server, over HTTP or verified HTTPS. Redirects are not followed.
struct HttpCall {
  std::string url;
  std::vector<std::string> headers = {};                         ///< Each as `Name: value`.
  std::optional<std::string> body = {};                          ///< With one it is a POST.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);  ///< For all of it; 0 is none.
  std::size_t max_answer_bytes = 1024 * 1024UL;                  ///< Once it is decompressed.
  std::string proxy = {};  ///< With none it goes direct, whatever the environment says.

  /// Takes the body of a 200 as it comes, in place of `HttpAnswer::body`. False ends the call.
  std::function<bool(std::string_view)> on_data = {};

  /// Called at least once a second. False ends the call.
  std::function<bool()> on_wait = {};
};

struct HttpAnswer {
  bool succeeded() const { return status >= 200 && status < 300; }

  /// Whether the same call may succeed later.
  bool is_retryable() const { return status == 0 || status == 408 || status == 429 || status >= 500; }

  /// Why it did not succeed, or else why its body is cut short. It never holds the URL, which may hold a secret.
  std::string problem() const;

  int status = 0;  ///< 0 if there was no answer, or it broke off.
  std::string body;
  std::string content_type;
  std::chrono::seconds retry_after{};
  std::string failure;
  bool too_large = false;  ///< The status stands, but `body` is cut short.
};

/// Waits for the answer, so it is not for an event loop.
HttpAnswer call_and_wait(const HttpCall& call);

}  // namespace ramen
