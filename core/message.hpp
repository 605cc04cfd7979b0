#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/message_id.hpp"
#include "core/quota.hpp"
#include "core/time.hpp"

namespace ramen {

/// In the order of sending. The values are stored.
enum class Priority : std::uint8_t { high, medium, low };
inline constexpr std::array<std::string_view, 3> priority_names{"high", "medium", "low"};

/// A message's place in the one order in which the store accepted all messages. The first is 1.
using Position = std::uint64_t;

/// Mail is for devices. The others are notes about the mail with the same id: see `notes.hpp`. The values are stored.
enum class MessageKind : std::uint8_t { mail, withdrawal, ack };

/// The texts of a message. An empty one is absent.
struct MessageTexts {
  std::string_view json;  ///< The object that devices receive, encoded once for all of them.
  std::string_view type = {};
  std::string_view topic = {};
  std::string_view dedup_key = {};
  std::string_view device = {};  ///< With `app`, narrows a message to users to the devices that match.
  std::string_view app = {};
  std::string_view trail = {};     ///< See `trail.hpp`.
  std::string_view original = {};  ///< The transistor message that it came as, for that service's subscribers.
};

/// The sizes of the texts that make up a payload, which need not stay in memory.
struct PayloadSize {
  std::uint32_t json = 0;
  std::uint32_t original = 0;
};

/// Shared by all that hold it, and never changed once the store has accepted it.
class Message {
 public:
  explicit Message(const MessageTexts& texts);

  /// One whose payload is only in the store: `texts` has no `json` and no `original`.
  Message(const MessageTexts& texts, PayloadSize size) : Message(texts) { size_ = size; }

  std::string_view json() const { return {texts_.get(), ends_[0]}; }
  std::string_view type() const { return text(1); }
  std::string_view topic() const { return text(2); }
  std::string_view dedup_key() const { return text(3); }
  std::string_view device() const { return text(4); }
  std::string_view app() const { return text(5); }
  std::string_view trail() const { return text(6); }
  std::string_view original() const { return text(7); }
  MessageTexts texts() const { return {json(), type(), topic(), dedup_key(), device(), app(), trail(), original()}; }

  /// The same message as it was before any store had it. Any thread may call this, also while a store has it.
  std::shared_ptr<Message> unstored_copy() const;

  // The same stored message. Any thread may call these.
  std::shared_ptr<Message> without_payload() const;
  std::shared_ptr<Message> with_payload(std::string_view json, std::string_view original) const;

  bool is_note() const { return kind != MessageKind::mail; }
  bool has_fallback() const { return fallback_after != Duration(); }
  Time fallback_at() const { return published_at + fallback_after; }
  bool asks_for_ack() const { return receipt || once || has_fallback(); }

  bool has_payload() const { return ends_[0] == size_.json; }
  PayloadSize payload_size() const { return size_; }
  std::size_t payload_bytes() const { return std::size_t{size_.json} + size_.original; }

  /// What it counts for in a mailbox's bytes.
  std::size_t size() const { return size_.json; }

  /// Roughly the memory that it takes without its payload, its bookkeeping included.
  std::size_t header_bytes() const { return ends_[6] - ends_[0] + sizeof(Message) + 128; }
  std::size_t footprint() const { return header_bytes() + payload_bytes(); }

 private:
  std::string_view text(std::size_t i) const { return {texts_.get() + ends_[i - 1], ends_[i] - ends_[i - 1]}; }
  void copy_fields_to(Message& copy) const;
  std::shared_ptr<Message> stored_copy(std::string_view json, std::string_view original) const;

  // What each delivery reads comes first, and together.
  std::unique_ptr<char[]> texts_;  ///< One allocation for all of them: a million messages may be pending.
  std::array<std::uint32_t, 8> ends_{};
  PayloadSize size_;

 public:
  Position position = 0;
  Time published_at;
  Time expires_at;
  MessageId id;
  Duration fallback_after{};  ///< Zero for none.
  Priority priority = Priority::medium;
  bool receipt = false;
  bool has_default_ttl = false;  ///< Its publisher gave no TTL, so a device that misses it is owed a gap.
  bool once = false;             ///< An ack withdraws it from the user's other devices.
  bool retain = false;           ///< Its topic keeps it, for the devices that gain the topic later.
  bool is_volatile = false;      ///< No store has it: it goes only to the devices that are connected and keeping up.
  bool is_clients = false;       ///< It has `from`.
  MessageKind kind = MessageKind::mail;
  Charge cache_charge;  ///< For its payload's being in memory.

  /// Its share of the stored bytes, which lasts as long as this message or any stored copy of it.
  void set_charge(Charge charge) { charge_ = std::move(charge); }

 private:
  // The first copy moves the charge to where both can have it. Most messages are never copied.
  mutable std::once_flag is_charge_shared_;
  mutable Charge charge_;
  mutable std::shared_ptr<const Charge> shared_charge_;
};

/// A message and whom it is for.
struct Publication {
  std::shared_ptr<Message> message;
  std::vector<std::string> users;  ///< Without repeats. Empty for a message to a topic.
  std::string idempotency_key;
  bool may_be_retried = false;  ///< After an error, with the same id. It must then reach no one twice.
  std::string client = {};      ///< The user who published it, unless a backend did.
};

}  // namespace ramen
