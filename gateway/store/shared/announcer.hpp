#pragma once

#include "gateway/store/shared/context.hpp"

namespace ramen::shared {

/// Volatile messages. They go by the channels of the logs that would have had them, and so reach just the loops that
/// have readers of those.
class Announcer {
 public:
  explicit Announcer(Context& context) : context_(context) {}

  void broadcast(const std::vector<Publication>& publications, Done<Nothing> done);
  void on_announced(const std::string& log, std::string_view entries);
  void tick();

 private:
  Context& context_;
  std::size_t bytes_in_flight_ = 0;
};

}  // namespace ramen::shared
