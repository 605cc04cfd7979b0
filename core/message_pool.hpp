#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/limits.hpp"
#include "core/message.hpp"

namespace ramen {

class MessagePool;
class MessageRef;

/// A stored message as one shard has it, for all of that shard's logs.
struct PooledMessage {
  enum class Payload : std::uint8_t { published, read, stored, being_read, damaged };

  /// When the payload leaves memory, or comes back.
  void replace(std::shared_ptr<const Message> same);
  void on_unreferenced();

  std::shared_ptr<const Message> message;
  MessagePool* pool = nullptr;
  MessageRef* references = nullptr;
  PooledMessage* older = nullptr;
  PooledMessage* newer = nullptr;
  Payload payload = Payload::stored;
  bool is_borrowed = false;
};

/// Keeps a pooled message. It points straight at the `Message`, since each step more is a cache miss in every delivery,
/// and so all references are on a list by which they can be pointed elsewhere.
class MessageRef {
 public:
  MessageRef() = default;
  explicit MessageRef(PooledMessage* pooled) : pooled_(pooled) {
    if (!pooled) return;
    message_ = pooled->message.get();
    next_ = std::exchange(pooled->references, this);
    if (next_) next_->previous_ = this;
  }
  MessageRef(const MessageRef& other) noexcept : MessageRef(other.pooled_) {}
  MessageRef& operator=(const MessageRef&) = delete;
  ~MessageRef() {
    if (!pooled_) return;
    (previous_ ? previous_->next_ : pooled_->references) = next_;
    if (next_) next_->previous_ = previous_;
    if (!pooled_->references) pooled_->on_unreferenced();
  }

  explicit operator bool() const { return pooled_ != nullptr; }
  const Message& operator*() const { return *message_; }
  const Message* operator->() const { return message_; }
  PooledMessage& pooled() const { return *pooled_; }

 private:
  friend struct PooledMessage;

  const Message* message_ = nullptr;
  PooledMessage* pooled_ = nullptr;
  MessageRef* previous_ = nullptr;
  MessageRef* next_ = nullptr;
};

/// One shard's messages. The most recent payloads stay in memory, and the rest are read from the store when needed.
class MessagePool {
 public:
  using Messages = std::vector<std::shared_ptr<const Message>>;

  /// With `is_saved`, a store has each message until it is released.
  explicit MessagePool(bool is_saved) : is_saved_(is_saved) {}

  /// The memory that holding `message` takes, here and in the store's own tables, without its payload.
  static std::size_t footprint_of(const Message& message) { return message.header_bytes() + 96; }

  MessageRef keep(std::shared_ptr<const Message> message);

  /// For one that the store keeps on another's behalf. It is returned, and not released.
  MessageRef borrow(std::shared_ptr<const Message> message);

  std::size_t footprint() const { return footprint_; }

  /// The messages that have lost their last reference since the last call.
  std::vector<Position> take_released() { return std::exchange(released_, {}); }
  std::vector<Position> take_returned() { return std::exchange(returned_, {}); }

  /// Lets the oldest payloads go, while `cached` is past `most` and this pool is past its `share` of that.
  void evict(const Quota& cached, std::size_t most, std::size_t share);

  /// Adds the message to the next read, if its payload is only in the store. Returns whether it did.
  bool add_to_read(PooledMessage& pooled);

  /// The messages whose payloads the store must read.
  Messages read() const;

  /// `whole` has each of them with its payload, or null if that is damaged. It is empty if the read failed.
  void finish_read(std::span<const std::shared_ptr<const Message>> whole);

 private:
  friend struct PooledMessage;

  /// Payloads in memory, oldest first.
  struct Queue {
    void add(PooledMessage& pooled);
    void remove(PooledMessage& pooled);

    PooledMessage* oldest = nullptr;
    PooledMessage* newest = nullptr;
    std::size_t bytes = 0;
  };

  Queue* queue_of(const PooledMessage& pooled);

  bool is_saved_;
  std::size_t footprint_ = 0;
  Queue published_;
  Queue read_;  ///< Apart, so that a flood of publishes cannot push out a payload before its reader has taken it.
  std::vector<Position> released_;
  std::vector<Position> returned_;
  std::vector<MessageRef> being_read_;  ///< Last, since they report to the others as they go.
};

}  // namespace ramen
