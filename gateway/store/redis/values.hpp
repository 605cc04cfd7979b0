#pragma once

#include <string>

#include "core/device.hpp"
#include "core/event.hpp"
#include "gateway/redis/reply.hpp"

/// The values that go to the Lua functions, and those that come back. They are part of the stored format.
namespace ramen::redis_values {

inline constexpr std::size_t id_bytes = 36;

/// What the mailbox rules need of a message. That includes the label: what reports and receipts say of it.
std::string facts_of(const Message& message);

/// The same facts for one of the gateway's own users, whose mailbox keeps all messages in the order that they came.
std::string internal_facts_of(const Message& message);
std::string body_of(const std::shared_ptr<Message>& message);
std::string encode_context(const DeviceContext& context);

/// Throws `std::runtime_error` if the body is damaged.
std::shared_ptr<Message> message_in(std::string_view body);

/// Of a text that starts with one.
MessageId id_in(std::string_view text);
DeviceContext read_context(redis::Reply bytes);
TopicSet read_topics(redis::Reply list);
Event read_receipt(const std::string& user, redis::Reply note);
Event read_presence(const std::string& user, redis::Reply note);

/// `online` is still to be checked against the holder.
UserReport::Device read_device(redis::Reply fields);
std::string_view holder_in(redis::Reply device_fields);

}  // namespace ramen::redis_values
