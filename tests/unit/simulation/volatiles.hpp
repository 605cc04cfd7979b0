#pragma once

#include "node.hpp"
#include "published.hpp"

// Volatile messages. The model has none, so it is checked that they change nothing else.
namespace ramen::test::simulation {

/// With a dedup key that stored messages have too. Its id ends in the moment.
inline void broadcast(World& world, Node& node, const std::string& user) {
  const std::string topic = world.dice.one_in(3) ? "" : world.dice.pick(topic_names);
  auto message = std::make_shared<Message>(MessageTexts{.json = user, .topic = topic, .dedup_key = "k"});
  message->id = {0, world.moment()};
  message->published_at = world.now;
  message->expires_at = world.now + default_ttl;
  message->is_volatile = true;
  world.note("broadcast", "to {}", topic.empty() ? user : topic);
  Publication publication{std::move(message), {}, {}};
  if (topic.empty()) publication.users = {user};
  node.store(world.dice.below(node.shards())).broadcast({std::move(publication)}, [](const auto&) {});
}

/// `last` is the moment of the last that the connection was sent, or of its start.
inline void check_volatile(const Delivery& delivery, std::string_view user, Moment& last) {
  const Message& message = *delivery.message;
  require(delivery.seq == 0, "a volatile message has the number {}", delivery.seq);
  require(!message.topic().empty() || message.json() == user, "{} was sent another's volatile message", user);
  require(std::exchange(last, message.id.low) < message.id.low, "{} was sent a volatile message late or twice", user);
}

}  // namespace ramen::test::simulation
