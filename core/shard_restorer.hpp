#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "core/shard.hpp"

namespace ramen {

/// Give it the devices' records, then the other records, then all stored messages in order, and then `finish`. It fills
/// the logs through the live code, and makes no mailbox for a device, so a start needs no more memory than the run did.
class Shard::Restorer {
 public:
  /// The first shard's also fills the `Retention`, and takes its records.
  Restorer(Shard& shard, Time now) : shard_(shard), now_(now) {}

  /// Spares it growing its tables, which is much of a large start's time.
  void expect_devices(std::size_t count);

  /// Returns whether the shard needs the record, which for a topic it may not. Throws `encoding::Damaged`.
  bool add(Record::Kind kind, const std::string& owner, std::string_view bytes);

  /// In place of a device whose record is damaged: one that has nothing but a gap. `last` is the store's last position.
  void add_blank_device(const DeviceKey& key, Position last, const Run& run, Time now);

  /// `ended` is what `Changes::ended` has said of it.
  void replay(const Publication& publication, std::optional<Fate> ended);

  /// The highest position in the records so far. The store's last position must not be below it.
  Position last_position() const { return last_position_; }

  void finish(const Run& run, Position last, Time now);

 private:
  /// From here on, a topic's messages in some lanes are for one more offline device.
  struct Start {
    Position after;
    TopicLog* log;
    std::uint8_t lanes;
  };

  struct PlaceHash {
    std::size_t operator()(const std::pair<const Log*, Position>& place) const {
      return std::hash<const Log*>()(place.first) + place.second;
    }
  };

  void add_device(User& user, std::string_view bytes);
  void add_user(User& user, std::string_view bytes);
  void start_before(Position position);
  void replay(User& user, const MessageRef& message);
  bool is_in_record(const User& user, Position position) const;
  std::uint32_t count_listed(const Log& log, Position position) const;

  Shard& shard_;
  Time now_;
  Position last_position_ = 0;
  std::vector<Start> starts_;  ///< Once sorted, the last comes first.
  bool are_starts_sorted_ = false;
  std::unordered_map<std::pair<const Log*, Position>, std::uint32_t, PlaceHash> listed_;
  std::unordered_map<const User*, UserState> users_;
  std::vector<std::pair<Time, Device*>> last_used_;
  std::vector<Device*> were_online_;
  std::vector<std::pair<UserLogs*, Time>> fallbacks_;  ///< Of the stored messages that have one: when each expires.
};

}  // namespace ramen
