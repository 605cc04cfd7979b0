#include "protocol/event_json.hpp"

#include "protocol/json_writer.hpp"
#include "protocol/message_json.hpp"
#include "protocol/report_json.hpp"

namespace ramen {

std::string event_data(const Event& event) {
  OrderedJson data;
  if (!event.is_presence()) data = {{"message_id", event.message_id.text()}, {"type", text_or_null(event.type)}};
  data["user"] = event.user;
  if (event.kind == EventKind::unacked)
    return event.message->has_payload() ? json_text(data, payload_in(event.message->json())) : json_text(data);
  data["device"] = event.device ? OrderedJson(event.device->device) : OrderedJson();
  data["app"] = event.device ? OrderedJson(event.device->app) : OrderedJson();
  if (event.is_presence()) data["context"] = context_json(event.context);
  if (event.kind == EventKind::disconnected) data["reason"] = name_of(event.reason);
  return json_text(data);
}

Publication event_publication(const Event& event, MessageId id, Time now) {
  MessageDraft draft;
  draft.payload = {event_data(event)};
  draft.topic = event_topics[static_cast<std::size_t>(event.kind)];
  draft.type = draft.topic.substr(draft.topic.find('/') + 1);
  draft.trail = event.trail;
  draft.ttl = event_ttl;
  if (event.kind == EventKind::unacked) {
    draft.ttl = std::max(event_ttl, event.message->expires_at - now);
    id = event.message_id.derived("unacked:" + event.user);
  }
  return {make_message(draft, id, now), {}, {}};
}

}  // namespace ramen
