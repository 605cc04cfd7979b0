#include "core/message.hpp"

namespace ramen {

Message::Message(const MessageTexts& texts)
    : size_{static_cast<std::uint32_t>(texts.json.size()), static_cast<std::uint32_t>(texts.original.size())} {
  const std::array parts{texts.json,   texts.type, texts.topic, texts.dedup_key,
                         texts.device, texts.app,  texts.trail, texts.original};
  std::size_t size = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) ends_[i] = static_cast<std::uint32_t>(size += parts[i].size());
  texts_ = std::make_unique_for_overwrite<char[]>(size);
  char* end = texts_.get();
  for (const auto part : parts) end += part.copy(end, part.size());
}

void Message::copy_fields_to(Message& copy) const {
  copy.id = id;
  copy.published_at = published_at;
  copy.expires_at = expires_at;
  copy.priority = priority;
  copy.receipt = receipt;
  copy.has_default_ttl = has_default_ttl;
  copy.once = once;
  copy.retain = retain;
  copy.is_clients = is_clients;
  copy.is_volatile = is_volatile;
  copy.kind = kind;
  copy.fallback_after = fallback_after;
}

std::shared_ptr<Message> Message::unstored_copy() const {
  auto copy = std::make_shared<Message>(texts());
  copy_fields_to(*copy);
  return copy;
}

std::shared_ptr<Message> Message::stored_copy(std::string_view json, std::string_view original) const {
  MessageTexts parts = texts();
  parts.json = json;
  parts.original = original;
  auto copy = std::make_shared<Message>(parts, size_);
  copy_fields_to(*copy);
  copy->position = position;
  std::call_once(is_charge_shared_, [this] {
    if (!shared_charge_) shared_charge_ = std::make_shared<const Charge>(std::move(charge_));
  });
  copy->shared_charge_ = shared_charge_;
  return copy;
}

std::shared_ptr<Message> Message::without_payload() const {
  return stored_copy({}, {});
}

std::shared_ptr<Message> Message::with_payload(std::string_view json, std::string_view original) const {
  return stored_copy(json, original);
}

}  // namespace ramen
