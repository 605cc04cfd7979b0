#pragma once

#include "core/device.hpp"
#include "core/error.hpp"
#include "core/presence.hpp"
#include "core/retained_reading.hpp"
#include "core/revocations.hpp"
#include "core/topic.hpp"
#include "protocol/json_writer.hpp"

namespace ramen {

// The bodies of small answers and events.

std::string error_answer(const Error& error);
std::string status_answer(std::string_view status);
std::string ack_answer(std::size_t pending);
std::string topics_answer(const DeviceTopics& topics);
std::string grants_answer(const TopicSet& topics);
std::string deleted_answer(bool was_there = true);
std::string withdrawn_answer();
std::string retained_answer(const Retained& page);
std::string presence_answer(const PresencePage& page);
std::string revoked_answer(const Revocation& revocation);

/// Also a frame. `expires_at` is `never` in open mode.
std::string token_answer(Time expires_at);

/// The name and data of a delivery that is no message.
std::pair<std::string_view, OrderedJson> event_of(const Delivery& delivery);

/// `object` with `topics`, and `granted` if there are any.
OrderedJson with_topics(OrderedJson object, const DeviceTopics& topics);

}  // namespace ramen
