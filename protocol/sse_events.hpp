#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "protocol/bye.hpp"
#include "protocol/hello.hpp"

namespace ramen::sse {

/// With `event`, every block has a `data:` line, since some libraries take one without for an empty message.
enum class Heartbeat : std::uint8_t { line_feed, event };

std::string_view heartbeat(Heartbeat kind);

/// The first block of a stream, with `hello` unless that is null.
std::string opening(std::chrono::milliseconds retry, Heartbeat kind, const Hello* hello = nullptr);

/// Appends a message or an event.
void append_delivery(std::string& out, const Delivery& delivery);

/// Appends what comes before a message's `shared_part`. `event_end` comes after it.
void append_message_opening(std::string& out, Seq seq);
inline constexpr std::string_view event_end = "\n\n";

/// A `retry:`, and then the event. A stock EventSource reconnects whatever it is told, so one that is to stay away is
/// given a day.
std::string bye(const Bye& bye, Heartbeat kind);

}  // namespace ramen::sse
