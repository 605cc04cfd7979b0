#pragma once

#include <mutex>
#include <span>
#include <unordered_map>

#include "core/changes.hpp"
#include "core/quotas.hpp"
#include "core/retained_reading.hpp"

namespace ramen {

/// The retained messages of a store that one process owns, once for all its shards. It gets each batch before any shard
/// does, and the store keeps a message with `retain` until this too has released it. Any thread may call it.
class Retention final : RetainedTopics::Observer {
 public:
  /// With `is_saved`, it keeps no payload, and collects `Changes`.
  Retention(const Limits& limits, Quotas& quotas, bool is_saved);

  // For the store.

  void deliver(std::span<const Publication> publications, Time now);

  /// Expires some messages, and gives all that has changed since the last call.
  Changes sweep(Time now);

  /// Ends loans, with or after the records that no longer need them.
  void take_back(std::span<const Position> positions);

  // At a start: the records, and then the messages in order. The first throws `encoding::Damaged`.
  Position restore(const std::string& topic, std::string_view bytes, Time now);
  void replay(const Publication& publication, std::optional<Fate> ended);

  // For a shard that has come to `last`. What it is lent stays in the store until it is taken back.

  Retained lend(const Gain& gain, const Limits& limits, Position last, Time now);
  Retained lend(const RetainedQuery& query, Time now);
  std::shared_ptr<const Message> find(std::string_view topic, const MessageId& id) const;

 private:
  struct Loan {
    std::size_t count = 0;
    bool has_left = false;
  };

  void apply(const std::shared_ptr<Message>& message, Time now);
  Retained note_loans(Retained retained);
  void update_charges();
  void on_leave(const Message& message, Fate fate) override;
  void on_losses(const std::string& topic, const RetainedLosses& losses) override;

  const Limits& limits_;
  const bool is_saved_;

  mutable std::mutex mutex_;  ///< Guards all below.
  RetainedTopics topics_;
  std::unordered_map<Position, Loan> loans_;
  Changes changes_;
  TextMap<RetainedLosses> unsaved_losses_;
  std::size_t header_bytes_ = 0;
  Charge index_charge_;
  Charge header_charge_;
};

}  // namespace ramen
