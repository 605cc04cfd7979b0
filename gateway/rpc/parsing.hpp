#pragma once

#include <ramen.pb.h>

#include "core/error.hpp"
#include "core/message.hpp"

namespace ramen {

/// Throws `Error`.
template <class Frame>
Frame parse_frame(const std::string& bytes) {
  Frame frame;
  if (!frame.ParseFromString(bytes))
    throw invalid("frame", "the frame is not a {}, or its text is not UTF-8", frame.GetTypeName());
  return frame;
}

/// Throws `Error`.
inline Priority priority_of(v1::Priority priority) {
  if (!v1::Priority_IsValid(priority))
    throw invalid("priority", "priority is {}; it must be high, medium or low", static_cast<int>(priority));
  return priority == v1::PRIORITY_UNSPECIFIED ? Priority::medium : static_cast<Priority>(priority - 1);
}

}  // namespace ramen
