#include "protocol/forward_json.hpp"

#include "core/delivery.hpp"
#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/message_json.hpp"

namespace ramen {

std::string forward_json(const Publication& publication) {
  const Message& message = *publication.message;
  const std::string id = message.id.text();
  OrderedJson fields{{"id", id},
                     {"users", publication.users},
                     {"idempotency_key", publication.idempotency_key.empty() ? id : publication.idempotency_key},
                     {"priority", name_of(message.priority)}};
  if (message.has_default_ttl) fields["ttl"] = nullptr;
  if (message.once) fields["once"] = true;
  add_unless_empty(fields, "type", message.type());
  add_unless_empty(fields, "dedup", message.dedup_key());
  add_unless_empty(fields, "device", message.device());
  add_unless_empty(fields, "app", message.app());
  add_unless_empty(fields, "trail", message.trail());
  return json_text(fields, payload_in(message.json()));
}

void append_forward(std::string& out, std::string_view json, Duration ttl) {
  out += json;
  add_raw_member(out, "ttl_ms", std::to_string(std::chrono::ceil<std::chrono::milliseconds>(ttl).count()));
}

}  // namespace ramen
