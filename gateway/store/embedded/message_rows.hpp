#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/message.hpp"

namespace ramen::message_rows {

// The blobs of a row of messages. `headers` has all but the payloads, so that a start need not read those. Each blob is
// a run of frames: a position, a text, and the checksum of both.

struct Frame {
  bool is_sound() const;

  Position position = 0;
  std::string_view text;
  std::uint32_t checksum = 0;
  std::size_t size = 0;  ///< Of all of it, as it is stored.
};

/// Adds a frame to each.
void append(std::string& headers, std::string& payloads, const Publication& publication);

/// Gives false if it could not find its way to the end.
bool for_each_frame(std::string_view blob, const std::function<void(const Frame&)>& visit);
void append(std::string& blob, const Frame& frame);

/// Of a sound frame. The message has no payload.
Publication read_header(const Frame& frame);

/// `header` with the payload in the frame; null unless that is sound.
std::shared_ptr<Message> read_payload(const Message& header, const Frame& frame);

}  // namespace ramen::message_rows
