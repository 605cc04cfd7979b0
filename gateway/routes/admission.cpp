#include "gateway/routes/admission.hpp"

#include <algorithm>

#include "protocol/fields.hpp"

namespace ramen {
namespace {

DeviceContext read_context(const Call& call) {
  const auto read = [&call](std::string_view field) {
    const auto value = call.request.parameter(field).value_or("");
    if (!value.empty()) check_name(field, value, call.limits());
    return std::string(value);
  };
  // No one chooses their User-Agent, so a long one is cut and not refused.
  const auto user_agent = truncated(call.request.header("user-agent").value_or(""), call.limits().name_bytes);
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

std::optional<TopicSet> read_topics(const Call& call) {
  std::vector<std::string_view> named;
  for (const auto& [name, topic] : call.request.query) {
    if (name == "topic") named.emplace_back(topic);
  }
  if (named.empty()) return std::nullopt;
  // With the widest first, the set only grows, and so a long list can be refused before it is all read.
  std::ranges::sort(named, {}, [](std::string_view topic) { return topic == root_topic ? 0 : topic.size(); });
  TopicSet topics;
  for (const auto topic : named) {
    if (topic.empty()) continue;
    check_subscription(topic, call.limits());
    call.principal.require_topic(topic);
    topics.add(topic);
    topics.check_size(call.limits());
  }
  return topics;
}

}  // namespace

Admission admit_device(const Call& call) {
  ConnectRequest request{call.device_key(),      read_context(call), call.is_ephemeral(),
                         read_seq(call.request), read_topics(call),  call.principal.topics};
  const Address address = call.client_address();
  call.worker.gateway.connect_throttle.check(call.principal, request.key.user, address);
  return {std::move(request), call.principal, call.account, address, {}};
}

}  // namespace ramen
