#include "protocol/presence_json.hpp"

#include "protocol/json_writer.hpp"
#include "protocol/message_json.hpp"

namespace ramen {
namespace {

Publication volatile_event(std::string topic, std::string_view type, std::string data, MessageId id, Time now) {
  MessageDraft draft;
  draft.payload = {std::move(data)};
  draft.type = type;
  draft.topic = std::move(topic);
  draft.is_volatile = true;
  return {make_message(draft, id, now), {}, {}};
}

}  // namespace

Publication presence_publication(const PresenceChange& change, MessageId id, Time now) {
  return volatile_event(presence_topic(change.topic), presence_type,
                        json_text({{"user", change.user}, {"online", change.is_online}}), id, now);
}

Publication stale_presence_publication(const std::string& topic, MessageId id, Time now) {
  return volatile_event(topic, "presence.stale", "{}", id, now);
}

}  // namespace ramen
