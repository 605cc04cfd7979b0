#pragma once

#include <string>
#include <vector>

#include "core/shared/replay.hpp"
#include "core/topic_logs.hpp"

namespace ramen::shared {

/// A topic's stored log as one reader sees it: a device, or a part of the gateway if it `is_internal`.
class TopicReplay final : Log::Observer {
 public:
  TopicReplay(Workspace workspace, std::string_view topic, bool is_internal);

  /// Replays what `state` needs of the log. It has `since` there if it subscribes.
  void add_for(const DeviceState& state, std::optional<Position> since, const UserState& saved, const Entries& entries);

  /// Replays all of it, for a reader that is behind all. What leaves it stays if it `is_owed`.
  void add_all(const UserState& saved, const Entries& entries, std::function<bool(const Message&)> is_owed, Time now);

  /// For a log that was deleted when its last entry had left. A needless gap is the safe mistake.
  void mark_all_expired();

  /// Adds a message for a mailbox alone.
  EntryRef add_claimless(const std::shared_ptr<const Message>& message);

  TopicLog& log() { return log_; }

  FateCounts fates{};

 private:
  void restore(const UserState& saved);
  void add(const std::shared_ptr<const Message>& message, Claims claims, const UserState& saved);

  void on_leave(const LogEntry& entry, Fate fate, Time time, Claims ended) override;
  bool wants_receipts(const Message& message, Fate fate) override;
  bool has_room_for_departure(RecordKind /*kind*/) const override { return !log_.is_internal(); }

  Workspace workspace_;
  Limits limits_;
  std::string key_;
  std::function<bool(const Message&)> is_owed_;
  TopicLog log_;
};

/// What a reader had of a topic's log that it leaves for one that overlaps it.
struct LeftLog {
  std::string_view topic;
  Hold hold;
  const UserState* saved;
  const Entries* entries;
};

/// Those of the new log's `entries` that were for the old subscription, and have yet to reach the old log. A message is
/// appended to the two at different moments, or in different tries.
Entries missed_in_switch(const LeftLog& left, const UserState& saved, const Entries& entries, bool is_internal,
                         Time now);

struct TopicRules {
  bool has_internal_readers = false;
  bool wants_receipts = false;
  std::vector<Position> settled;  ///< Of what was owed, what every subscriber has since been visited for.
  bool drops_all = false;         ///< As an overflow does.
};

/// Applies TTL, dedup and the bounds to a topic's stored log, which has been read up to `last`.
Tidied tidy_topic(Workspace workspace, std::string_view topic, const UserState& saved, const Entries& entries,
                  Position last, const TopicRules& rules, Time now);

}  // namespace ramen::shared
