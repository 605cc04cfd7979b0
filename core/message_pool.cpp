#include "core/message_pool.hpp"

#include "core/assert.hpp"

namespace ramen {

void PooledMessage::replace(std::shared_ptr<const Message> same) {
  message = std::move(same);
  for (MessageRef* each = references; each; each = each->next_) each->message_ = message.get();
}

void PooledMessage::on_unreferenced() {
  if (auto* queue = pool->queue_of(*this)) queue->remove(*this);
  if (pool->is_saved_) (is_borrowed ? pool->returned_ : pool->released_).push_back(message->position);
  pool->footprint_ -= MessagePool::footprint_of(*message);
  delete this;
}

void MessagePool::Queue::add(PooledMessage& pooled) {
  pooled.older = std::exchange(newest, &pooled);
  pooled.newer = nullptr;
  (pooled.older ? pooled.older->newer : oldest) = &pooled;
  bytes += pooled.message->payload_bytes();
}

void MessagePool::Queue::remove(PooledMessage& pooled) {
  (pooled.older ? pooled.older->newer : oldest) = pooled.newer;
  (pooled.newer ? pooled.newer->older : newest) = pooled.older;
  bytes -= pooled.message->payload_bytes();
}

MessagePool::Queue* MessagePool::queue_of(const PooledMessage& pooled) {
  if (pooled.payload == PooledMessage::Payload::published) return &published_;
  return pooled.payload == PooledMessage::Payload::read ? &read_ : nullptr;
}

MessageRef MessagePool::keep(std::shared_ptr<const Message> message) {
  MessageRef reference(new PooledMessage{std::move(message), this});
  footprint_ += footprint_of(*reference);
  if (reference->has_payload()) {
    reference.pooled().payload = PooledMessage::Payload::published;
    published_.add(reference.pooled());
  }
  return reference;
}

MessageRef MessagePool::borrow(std::shared_ptr<const Message> message) {
  MessageRef reference = keep(std::move(message));
  reference.pooled().is_borrowed = true;
  return reference;
}

void MessagePool::evict(const Quota& cached, std::size_t most, std::size_t share) {
  while (is_saved_ && published_.bytes + read_.bytes > share && cached.used() > most) {
    // The newest that was read stays, so that a reader gets on however small the cache is.
    const bool takes_read = read_.oldest != read_.newest && read_.bytes > share / 2;
    Queue& queue = takes_read ? read_ : published_;
    if (!queue.oldest) return;
    PooledMessage& pooled = *queue.oldest;
    auto header = pooled.message->without_payload();
    queue.remove(pooled);
    pooled.replace(std::move(header));
    pooled.payload = PooledMessage::Payload::stored;
  }
}

bool MessagePool::add_to_read(PooledMessage& pooled) {
  if (pooled.payload != PooledMessage::Payload::stored) return false;
  being_read_.emplace_back(&pooled);
  pooled.payload = PooledMessage::Payload::being_read;
  return true;
}

MessagePool::Messages MessagePool::read() const {
  Messages messages;
  for (const MessageRef& each : being_read_) messages.push_back(each.pooled().message);
  return messages;
}

void MessagePool::finish_read(std::span<const std::shared_ptr<const Message>> whole) {
  RAMEN_ASSERT(whole.empty() || whole.size() == being_read_.size());
  // Backwards, so that what is needed first is the last to go.
  for (; !being_read_.empty(); being_read_.pop_back()) {
    PooledMessage& pooled = being_read_.back().pooled();
    if (whole.empty()) {
      pooled.payload = PooledMessage::Payload::stored;
    } else if (const auto& message = whole[being_read_.size() - 1]) {
      pooled.replace(message);
      pooled.payload = PooledMessage::Payload::read;
      read_.add(pooled);
    } else {
      pooled.payload = PooledMessage::Payload::damaged;
    }
  }
}

}  // namespace ramen
