#include "gateway/node/device_request.hpp"

#include <algorithm>

#include "protocol/fields.hpp"

namespace ramen {
namespace {

DeviceContext read_context(const Request& request, const Limits& limits) {
  const auto read = [&](std::string_view field) {
    const auto value = request.parameter(field).value_or("");
    if (!value.empty()) check_name(field, value, limits);
    return std::string(value);
  };
  // No one chooses their User-Agent, so a long one is cut and not refused.
  const auto user_agent = truncated(request.header("user-agent").value_or(""), limits.name_bytes);
  return {read("platform"), read("version"), read("locale"), std::string(user_agent)};
}

Seq read_seq(const Request& request) {
  if (const auto header = request.header("last-event-id"); header && !header->empty())
    return parse_seq("Last-Event-ID", *header);
  // EventSource polyfills cannot always set the header, and add this to the URL that they began with.
  for (const char* name : {"lastEventId", "seq"}) {
    if (const auto text = request.parameter(name).value_or(""); !text.empty()) return parse_seq(name, text);
  }
  return 0;
}

/// An EventSource that reconnects by itself asks with its first URL, and must not be sent everything twice.
std::optional<Replay> read_replay(const Request& request) {
  const auto replay = parse_replay(request.parameter("replay").value_or(""));
  const bool resumes =
      !request.header("last-event-id").value_or("").empty() || !request.parameter("lastEventId").value_or("").empty();
  return resumes ? std::nullopt : replay;
}

/// With the widest first, a set only grows as they are added, and so a long list can be refused before it is all read.
std::vector<std::string> topics_in(const Request& request, std::string_view parameter) {
  std::vector<std::string> named;
  for (const auto& [name, topic] : request.query) {
    if (name == parameter) named.push_back(normal_topic(topic));
  }
  std::ranges::sort(named, {}, [](std::string_view topic) { return topic == root_topic ? 0 : topic.size(); });
  return named;
}

std::vector<std::string> read_added(const Request& request, const Limits& limits) {
  auto named = topics_in(request, "subscribe");
  for (const auto& topic : named) check_subscription(topic, limits);
  return named;
}

std::optional<TopicSet> read_topics(const Request& request, const Limits& limits) {
  const auto named = topics_in(request, "topic");
  if (named.empty()) return std::nullopt;
  TopicSet topics;
  for (const auto& topic : named) {
    if (topic.empty()) continue;
    check_subscription(topic, limits);
    topics.add(topic);
    topics.check_size(limits);
  }
  return topics;
}

}  // namespace

std::string read_user(const Request& request, const Principal& principal, const Limits& limits) {
  if (principal.role == Principal::Role::client) return principal.user;
  auto name = request.parameter("user");
  if (!name) name = request.header("x-username");
  if (!name) name = request.header("x-user-id");
  if (name) check_name("user", *name, limits);
  return std::string(name.value_or(""));
}

DeviceKey read_device_key(const Request& request, const Principal& principal, const Limits& limits) {
  DeviceKey key{read_user(request, principal, limits), {}};
  if (key.user.empty())
    throw Error(Status::invalid, "missing_user", "there is no user: give user= or the x-username header");
  const auto read = [&](std::string_view field, std::string_view claim, std::string& name) {
    name = request.parameter(field).value_or(claim.empty() ? "default" : claim);
    check_name(field, name, limits);
  };
  read("device", principal.device, key.name.device);
  read("app", principal.app, key.name.app);
  principal.require_device(key.name.device, key.name.app);
  return key;
}

std::optional<std::string> read_epoch(const Request& request) {
  constexpr std::size_t most_bytes = 64;
  const auto epoch = request.parameter("epoch");
  if (!epoch) return std::nullopt;
  if (epoch->size() > most_bytes) {
    throw invalid("epoch", "epoch is {} bytes; the most is {}. Give the one from the last hello, or an empty one",
                  epoch->size(), most_bytes);
  }
  return std::string(*epoch);
}

bool read_ephemeral(const Request& request) {
  return parse_switch("ephemeral", request.parameter("ephemeral").value_or("0"));
}

ConnectRequest read_connect_request(const Request& request, const Principal& principal, const Limits& limits) {
  return {read_device_key(request, principal, limits),
          read_context(request, limits),
          read_ephemeral(request),
          read_seq(request),
          read_topics(request, limits),
          principal.topics,
          read_epoch(request),
          {},
          read_replay(request),
          topics_in(request, "unsubscribe"),
          read_added(request, limits)};
}

}  // namespace ramen
