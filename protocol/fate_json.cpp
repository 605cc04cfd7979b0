#include "protocol/fate_json.hpp"

#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"

namespace ramen {
namespace {

OrderedJson fate_json(const Fates& fates, const MessageId& id, const MessageFate& fate) {
  const FateQuery& query = fates.query();
  const bool is_on_topic = !query.topic.empty();
  OrderedJson object{{"id", id.text()}};
  object[is_on_topic ? "topic" : "user"] = is_on_topic ? query.topic : query.user;
  object["type"] = text_or_null(fate.type);
  if (!is_on_topic)
    object.update({{"device", text_or_null(fate.address.device)}, {"app", text_or_null(fate.address.app)}});
  object["priority"] = name_of(fate.priority);
  object["published_at"] = iso_time(fate.published_at);
  object["expires_at"] = iso_time(fate.expires_at);
  if (is_on_topic) {
    object["kept"] = fate.has(MessageState::waiting);
    object["had_subscriber"] = fate.has(MessageState::heard);
    object["withdrawn"] = fate.has(MessageState::withdrawn);
    return object;
  }
  object["state"] = name_of(fate.state());
  auto& devices = object["devices"] = OrderedJson::array();
  for (const MessageFate::Device& device : fate.devices) {
    const auto& [name, state, was_sent, time] = device;
    devices.push_back({{"device", name.device},
                       {"app", name.app},
                       {"state", name_of(state)},
                       {"sent", was_sent},
                       {"ended_at", text_or_null(has_ended(state) ? iso_time(time) : "")}});
    if (!was_sent && fates.may_have_been_sent(id, device)) devices.back()["maybe_sent"] = true;
  }
  return object;
}

}  // namespace

std::string fate_answer(const Fates& fates) {
  const auto& [id, fate] = *fates.messages().begin();
  OrderedJson answer = fate_json(fates, id, fate);
  answer["known_since"] = iso_time(fates.known_since());
  return json_text(answer);
}

std::string fates_answer(const Fates& fates) {
  auto messages = OrderedJson::array();
  OrderedJson next;
  for (const auto& [id, fate] : fates.messages()) {
    messages.size() < fates.query().limit ? messages.push_back(fate_json(fates, id, fate))
                                          : void(next = messages.back()["id"]);
  }
  return json_text({{"messages", std::move(messages)}, {"next", next}, {"known_since", iso_time(fates.known_since())}});
}

std::string recipients_answer(const RecipientSearch& recipients) {
  OrderedJson answer{{"id", recipients.id.text()}, {"users", recipients.users}, {"topics", OrderedJson::array()}};
  if (!recipients.topic.empty()) answer["topics"].push_back(recipients.topic);
  if (recipients.has_more) answer["more"] = true;
  return json_text(answer);
}

Error unknown_message(const MessageId& id) {
  return {Status::not_found, "unknown_message",
          "no recent message has the id {}; the fate of an older one may still be known, by its user= or topic=",
          id.text()};
}

Error unknown_message(const Fates& fates) {
  const FateQuery& query = fates.query();
  return {Status::not_found,
          "unknown_message",
          "no message {} to the {} {} is known; what has ended is known since {}",
          query.id.value_or(MessageId()).text(),
          query.topic.empty() ? "user" : "topic",
          excerpt(query.topic.empty() ? query.user : query.topic),
          iso_time(fates.known_since())};
}

}  // namespace ramen
