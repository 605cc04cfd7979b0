#include "core/shared/owed_receipts.hpp"

namespace ramen::shared {

void layout(auto& io, encoding::Is<OwedReceipts::Item> auto& item) {
  io(item.list, item.position, item.expires_at, item.id, item.priority, item.has_dedup_key, item.type, item.trail);
}

namespace {

/// An item is stored as the bits in which it differs from the last, which are few. Flipping twice gives it back.
void flip(OwedReceipts::Item& item, const OwedReceipts::Item& last) {
  const auto bits = [](Time time) { return static_cast<std::uint64_t>(time.time_since_epoch().count()); };
  item.position ^= last.position;
  item.expires_at = Time(Duration(static_cast<Duration::rep>(bits(item.expires_at) ^ bits(last.expires_at))));
  item.id = {item.id.high ^ last.id.high, item.id.low ^ last.id.low};
}

}  // namespace

void OwedReceipts::add(std::size_t list, const Message& message) {
  const bool has_room = text_bytes_ + message.type().size() <= most_type_bytes || indexes_.contains(message.type());
  items_.push_back({list, message.position, message.expires_at, message.id, message.priority,
                    !message.dedup_key().empty(), index_of(has_room ? message.type() : ""), index_of(message.trail())});
}

std::size_t OwedReceipts::index_of(std::string_view text) {
  if (const auto found = indexes_.find(text); found != indexes_.end()) return found->second;
  text_bytes_ += text.size();
  indexes_.emplace(text, texts_.size());
  texts_.emplace_back(text);
  return texts_.size() - 1;
}

std::unique_ptr<Message> OwedReceipts::message_of(const Item& item) const {
  auto message =
      std::make_unique<Message>(MessageTexts{.json = {}, .type = texts_[item.type], .trail = texts_[item.trail]});
  message->id = item.id;
  message->priority = item.priority;
  return message;
}

void OwedReceipts::write(encoding::Writer& writer) const {
  std::vector<Item> flipped = items_;
  for (std::size_t i = 1; i < flipped.size(); ++i) flip(flipped[i], items_[i - 1]);
  writer(texts_, flipped);
}

void OwedReceipts::read(encoding::Reader& reader) {
  reader(texts_, items_);
  for (std::size_t i = 0; i < items_.size(); ++i) {
    if (i > 0) flip(items_[i], items_[i - 1]);
    if (std::max(items_[i].type, items_[i].trail) >= texts_.size()) throw encoding::Damaged();
  }
}

}  // namespace ramen::shared
