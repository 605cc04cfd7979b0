#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace ramen::load {

/// How a server spells its requests. Everything else is the same for all servers.
enum class Dialect : std::uint8_t {
  ramen,     ///< The gateway's protocol, with acknowledgements.
  channels,  ///< The peers': `POST /pub/NAME` with the bare payload, and `GET /sub/NAME`.
};

enum class Transport : std::uint8_t { sse, websocket };

struct UserMessage {
  std::uint32_t user;
  std::uint32_t serial;
};

/// Opens the stream of `user`, which gets either the one shared topic or that user's own messages.
/// `seq` is the last sequence number that it handled, in the dialect that has them.
std::string subscribe_request(Dialect dialect, Transport transport, std::uint32_t user, bool to_topic,
                              std::uint64_t seq, bool compress);

std::string topic_publish_request(Dialect dialect, std::uint32_t serial);

/// Only `Dialect::ramen` takes more than one message.
std::string user_publish_request(Dialect dialect, std::span<const UserMessage> messages);

std::string ack_request(std::uint32_t user, std::uint64_t seq);

/// Adds or removes a topic of the user's own, on which nothing is published.
std::string change_request(std::uint32_t user, bool add);

}  // namespace ramen::load
