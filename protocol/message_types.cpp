#include "protocol/message_types.hpp"

#include "core/error.hpp"
#include "protocol/schema.hpp"

namespace ramen {

const MessageType* find_type(const MessageTypes* types, std::string_view name) {
  if (!types) return nullptr;
  const auto found = types->find(name);
  return found == types->end() ? nullptr : &found->second;
}

void apply_defaults(const MessageType& type, GivenFields given, MessageDraft& draft) {
  if (type.priority && !given.priority) draft.priority = *type.priority;
  if (type.ttl && std::exchange(draft.has_default_ttl, false)) draft.ttl = *type.ttl;
  if (!given.dedup) draft.dedup_key = type.dedup_key;
  if (!given.retain) draft.retain = type.retain && !draft.topic.empty() && !draft.is_volatile;
}

void DataCheck::check(const MessageType& type, const Payload& payload) {
  if (!type.schema) return;
  if (!payload.is_json) throw invalid("data", "its type has a schema, and so it needs data in JSON, not data_base64");
  type.schema->check(payload.bytes, spare_time_);
}

}  // namespace ramen
