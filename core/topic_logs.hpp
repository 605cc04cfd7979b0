#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/changes.hpp"
#include "core/fate_records.hpp"
#include "core/map_scan.hpp"
#include "core/quotas.hpp"
#include "core/topic_index.hpp"
#include "core/user.hpp"

namespace ramen {

/// The messages at and below one topic, and who reads them.
struct TopicLog : Log {
  TopicLog(Totals& totals, bool is_internal) : Log(totals, true, is_internal) {}

  std::string_view topic() const { return std::string_view(*key).substr(is_internal() ? 1 : 0); }

  const std::string* key = nullptr;
  std::vector<Device*> loaded;  ///< The only ones that a message visits.
  std::vector<Device*> offline;
  std::array<std::uint32_t, lane_count> behind{};  ///< How many of those a new message is for.
  Time due = never;
  std::uint32_t unvisited = 0;  ///< Of `offline`, in the round of visits that is under way.
  bool is_being_visited = false;
  bool checks_shares = false;  ///< In the next round.
  bool dirty = false;
  bool has_record = false;
  PerRecordKind<std::uint64_t> departures_ticket;  ///< Not 0 while it has departures of that kind.
};

/// Writes the state of the message that `query` asks for, if the log still has it.
void write_if_kept(const Log& log, const FateQuery& query, Time now, FateWriter& out);

/// The same for what its topic has retained of it, which may be null.
void write_if_retained(const Message* message, const FateQuery& query, Time now, FateWriter& out);

/// A shard's logs of topics. A topic has one for as long as some device holds it, or has messages in it.
class TopicLogs {
 public:
  /// Roughly what one subscription takes, and what the first on its topic adds at most.
  static std::size_t membership_bytes(std::string_view topic) { return topic.size() + 64; }
  static std::size_t log_bytes(std::string_view topic) {
    return TopicIndex<TopicLog>::footprint_of(topic) + own_bytes(topic);
  }

  /// The name that a log is stored under.
  static std::string key_of(std::string_view topic, bool is_internal);

  TopicLogs(Log::Totals& totals, Audiences& audiences) : totals_(totals), audiences_(audiences) {}

  TopicLog* find(std::string_view key);
  const TopicIndex<TopicLog>& index() const { return index_; }

  /// Adds to the device's memberships.
  TopicLog& join(Device& device, std::string_view topic, Position since, bool is_subscription);
  void leave(Device& device, std::size_t membership, Time now);

  /// Moves a device's subscriptions between `offline` and `loaded`.
  void move(Device& device, bool to_loaded);

  void schedule(TopicLog& log, Time due);
  bool any_due(Time now) const { return !agenda_.empty() && agenda_.begin()->first <= now; }

  /// The log that is due first. Pass it to `reschedule` when it has been swept, which may remove it.
  TopicLog& next_due() { return *find(agenda_.begin()->second); }
  void reschedule(TopicLog& log, Time now);

  /// As `MapScan::advance`.
  bool scan(MapScan& scan, const auto& visit) const { return scan.advance(logs_, visit); }

  void note_departure(TopicLog& log, RecordKind kind);

  /// Has the logs that have had departures longest forget them, until all logs' of each kind take at most `bytes`.
  void trim_departures(std::size_t bytes);

  void mark_dirty(TopicLog& log);
  std::vector<Record> take_records();

  /// Of the subscriptions, without the messages.
  std::size_t footprint() const { return bytes_ + index_.footprint(); }

 private:
  static std::size_t own_bytes(std::string_view topic) { return sizeof(TopicLog) + 160 + topic.size(); }

  void add(Device& device, Membership& membership, bool is_loaded);
  void remove(const Membership& membership, bool is_loaded);
  void erase(TopicLog& log);

  Log::Totals& totals_;
  Audiences& audiences_;
  TextMap<TopicLog> logs_;
  TopicIndex<TopicLog> index_;
  std::set<std::pair<Time, std::string_view>> agenda_;                 ///< Keys by `due`.
  PerRecordKind<std::map<std::uint64_t, TopicLog*>> with_departures_;  ///< By ticket.
  std::uint64_t last_ticket_ = 0;
  std::vector<std::string> dirty_;
  std::vector<Record> records_;
  std::size_t bytes_ = 0;
};

}  // namespace ramen
