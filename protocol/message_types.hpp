#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/message.hpp"
#include "core/text.hpp"
#include "core/time.hpp"

namespace ramen {

class Schema;

/// The defaults of the messages that have one `type`, and what their data must fit.
struct MessageType {
  std::optional<Priority> priority;
  std::optional<Duration> ttl;
  std::string dedup_key;  ///< The type's name, for `dedup = true`.
  bool retain = false;
  std::shared_ptr<const Schema> schema;
};

/// By name.
using MessageTypes = TextMap<MessageType>;

}  // namespace ramen
