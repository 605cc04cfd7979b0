#pragma once

#include <deque>

#include "gateway/store/shared/context.hpp"

namespace ramen::shared {

/// Volatile messages. They go by the channels of the logs that would have had them, and so reach just the loops that
/// have readers of those.
class Announcer {
 public:
  explicit Announcer(Context& context) : context_(context) {}

  void broadcast(const std::vector<Publication>& publications, Done<Nothing> done);
  void on_announced(const std::string& log, std::string_view entries);

 private:
  /// The messages of one request for one log.
  struct Call {
    std::string log;
    std::vector<std::shared_ptr<const std::string>> entries;
    Join join;
  };

  void send();

  Context& context_;
  std::deque<Call> unsent_;
  std::size_t unsent_bytes_ = 0;
  std::size_t bytes_in_flight_ = 0;
};

}  // namespace ramen::shared
