#include "core/message.hpp"

namespace ramen {

Message::Message(const MessageTexts& texts) {
  const std::array parts{texts.json,   texts.type, texts.topic, texts.dedup_key,
                         texts.device, texts.app,  texts.trail, texts.original};
  std::size_t size = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) ends_[i] = static_cast<std::uint32_t>(size += parts[i].size());
  texts_.reserve(size);
  for (const auto part : parts) texts_ += part;
}

std::shared_ptr<Message> Message::unstored_copy() const {
  auto copy = std::make_shared<Message>(texts());
  copy->id = id;
  copy->published_at = published_at;
  copy->expires_at = expires_at;
  copy->priority = priority;
  copy->receipt = receipt;
  copy->has_default_ttl = has_default_ttl;
  return copy;
}

}  // namespace ramen
