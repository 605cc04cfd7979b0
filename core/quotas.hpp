#pragma once

#include <array>
#include <span>

#include "core/error.hpp"
#include "core/event.hpp"
#include "core/quota.hpp"
#include "core/shares.hpp"
#include "core/topic.hpp"

namespace ramen {

/// How many devices with a mailbox hold each topic, on all threads. Topics share counts, so it may overstate.
class Audiences {
 public:
  void join(std::string_view topic) { counts_[slot_of(topic)].fetch_add(1, std::memory_order_relaxed); }
  void leave(std::string_view topic) { counts_[slot_of(topic)].fetch_sub(1, std::memory_order_relaxed); }

  /// How many mailboxes a message on `topic` joins, at most.
  std::size_t reached_by(std::string_view topic) const;

 private:
  static constexpr std::size_t slots = 4096;
  static std::size_t slot_of(std::string_view topic) { return stable_hash(topic) % slots; }

  std::array<std::atomic<std::uint32_t>, slots> counts_{};
};

/// What all shards draw on.
struct Quotas {
  /// Of what is stored, all but the payloads.
  std::size_t resident_bytes() const { return index_bytes.used() + header_bytes.used(); }

  bool is_half_full(const Limits& limits) const {
    return stored_bytes.used() > limits.stored_bytes / 2 || resident_bytes() > limits.resident_bytes / 2;
  }

  /// The refusal, unless so many more stored and resident bytes fit at that priority.
  std::optional<Error> refusal_of(Priority priority, std::size_t stored, std::size_t resident,
                                  const Limits& limits) const;

  /// A client's share also counts what retaining its message takes, which a deep topic makes many times the message.
  static std::size_t charge_for(const Message& message);

  /// Charges a message that the store has accepted or loaded, to `stored_bytes` or a share of it.
  void charge(Message& message, Quota& quota) {
    message.set_charge(Charge(quota, charge_for(message)));
    if (message.has_payload()) charge_payload(message);
  }

  /// For one whose payload has been read back.
  void charge_payload(Message& message) { message.cache_charge = Charge(cached_bytes, message.payload_bytes()); }

  /// Charges a volatile message, unless those that are on their way take too much already. It is then dropped. The
  /// gateway's own are small, and are held to a rate.
  bool admit_volatile(Message& message, const Limits& limits) {
    if (volatile_bytes.used() > limits.payload_cache_bytes / 2 && !is_reserved(message.topic())) return false;
    message.set_charge(Charge(volatile_bytes, message.footprint()));
    return true;
  }

  Quota stored_bytes;
  Quota index_bytes{&stored_bytes};  ///< All but the messages themselves: logs, mailboxes, subscriptions and keys.
  Quota subscription_bytes{&index_bytes};
  Quota mailbox_bytes{&index_bytes};
  Quota header_bytes;  ///< Each shard's messages, without their payloads.
  Quota cached_bytes;  ///< The payloads that are in memory.
  Shares<Quota>
      client_bytes;  ///< Of `stored_bytes`, what each user's tokens have posted or published. For one thread at a time.
  Quota unanswered_bytes;  ///< Of the messages that are on their way to a shared store.
  Quota volatile_bytes;
  Quota devices;
  Quota fate_bytes;
  std::array<Quota, event_topics.size()> event_subscribers;
  Audiences audiences;
};

/// Room for all that accepted messages will take in the shards. It is kept until they have charged for that themselves.
class Reservation {
 public:
  Reservation() = default;
  explicit Reservation(Quotas& quotas)
      : quotas_(&quotas), index_(quotas.index_bytes, 0), headers_(quotas.header_bytes, 0) {}

  /// Gives the refusal, and reserves nothing, unless they all fit.
  std::optional<Error> add(std::span<const Publication> publications, const Limits& limits);

 private:
  Quotas* quotas_ = nullptr;
  Charge index_;
  Charge headers_;
};

}  // namespace ramen
