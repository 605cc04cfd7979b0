#include "core/message_pool.hpp"

#include "core/assert.hpp"

namespace ramen {

void HeldMessage::replace(std::shared_ptr<const Message> same) {
  message = std::move(same);
  for (MessageRef* each = references; each; each = each->next_) each->message_ = message.get();
}

void HeldMessage::on_unreferenced() {
  if (auto* queue = pool->queue_of(*this)) queue->remove(*this);
  if (pool->is_saved_) pool->released_.push_back(message->position);
  pool->footprint_ -= MessagePool::footprint_of(*message);
  delete this;
}

void MessagePool::Queue::add(HeldMessage& held) {
  held.older = std::exchange(newest, &held);
  held.newer = nullptr;
  (held.older ? held.older->newer : oldest) = &held;
  bytes += held.message->payload_bytes();
}

void MessagePool::Queue::remove(HeldMessage& held) {
  (held.older ? held.older->newer : oldest) = held.newer;
  (held.newer ? held.newer->older : newest) = held.older;
  bytes -= held.message->payload_bytes();
}

MessagePool::Queue* MessagePool::queue_of(const HeldMessage& held) {
  if (held.payload == HeldMessage::Payload::published) return &published_;
  return held.payload == HeldMessage::Payload::read ? &read_ : nullptr;
}

MessageRef MessagePool::hold(std::shared_ptr<const Message> message) {
  MessageRef reference(new HeldMessage{std::move(message), this});
  footprint_ += footprint_of(*reference);
  if (reference->has_payload()) {
    reference.held().payload = HeldMessage::Payload::published;
    published_.add(reference.held());
  }
  return reference;
}

void MessagePool::evict(const Quota& cached, std::size_t most, std::size_t share) {
  while (is_saved_ && published_.bytes + read_.bytes > share && cached.used() > most) {
    // The newest that was read stays, so that a reader gets on however small the cache is.
    const bool takes_read = read_.oldest != read_.newest && read_.bytes > share / 2;
    Queue& queue = takes_read ? read_ : published_;
    if (!queue.oldest) return;
    HeldMessage& held = *queue.oldest;
    auto header = held.message->without_payload();
    queue.remove(held);
    held.replace(std::move(header));
    held.payload = HeldMessage::Payload::stored;
  }
}

bool MessagePool::add_to_read(HeldMessage& held) {
  if (held.payload != HeldMessage::Payload::stored) return false;
  being_read_.emplace_back(&held);
  held.payload = HeldMessage::Payload::being_read;
  return true;
}

MessagePool::Messages MessagePool::read() const {
  Messages messages;
  for (const MessageRef& each : being_read_) messages.push_back(each.held().message);
  return messages;
}

void MessagePool::finish_read(std::span<const std::shared_ptr<const Message>> whole) {
  RAMEN_ASSERT(whole.empty() || whole.size() == being_read_.size());
  // Backwards, so that what is needed first is the last to go.
  for (; !being_read_.empty(); being_read_.pop_back()) {
    HeldMessage& held = being_read_.back().held();
    if (whole.empty()) {
      held.payload = HeldMessage::Payload::stored;
    } else if (const auto& message = whole[being_read_.size() - 1]) {
      held.replace(message);
      held.payload = HeldMessage::Payload::read;
      read_.add(held);
    } else {
      held.payload = HeldMessage::Payload::damaged;
    }
  }
}

}  // namespace ramen
