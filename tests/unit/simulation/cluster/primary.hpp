#pragma once

#include <map>
#include <set>

#include "gateway/store/shared/storage.hpp"
#include "timeline.hpp"

namespace ramen::test::simulation::cluster {

/// What every call to a primary carries.
struct Stamp {
  Time now;
  Position floor = 0;
};

/// A notice, an announcement or a letter.
struct Broadcast {
  Position born = 0;
  Position previous = 0;
  Position first = 0;
  std::string bytes = {};
  bool is_announced = false;  ///< Its entries are in no log.
};

/// One Redis primary. Its functions are those of `logs.lua` and `keys.lua`, and must change with them.
class Primary {
 public:
  struct Sizes {
    std::size_t page_entries = 0;
    std::size_t least_growth = 0;
  };

  struct Key {
    Time ends;
    std::string value;
  };

  struct StoredLog {
    shared::LogHead head;
    Position as_of = 0;
    std::uint64_t tidy_at = 0;
    std::optional<Duration> soonest;
    bool has_receipts = false;
    bool has_waiting = false;
    std::string summary;
    std::map<Position, std::pair<Position, std::string>> entries;  ///< Each with the position before it.
    std::vector<shared::StoredDevice> devices;
    std::set<std::pair<std::uint64_t, std::string>> holds;
    std::map<std::string, Key> keys;
    std::deque<std::pair<Time, std::string>> key_queue;
  };

  struct StoredRings {
    struct Ring {
      std::size_t last = 0;  ///< Counts its pages.
      std::vector<std::string> pages;
    };

    Time ends;
    std::vector<Ring> rings;
  };

  /// All that a replica has.
  struct Data {
    std::map<std::string, StoredLog> logs;
    std::map<std::string, Key> keys;
    std::map<std::string, std::map<std::string, Time>> agendas;
    std::map<std::string, StoredRings> rings;
    Position highest = 0;  ///< Kept with the run.
  };

  /// An `Append` that owns its texts.
  struct Batch {
    std::vector<std::pair<std::string, std::string>> items;
    Time first_expiry;
    bool has_receipts = false;
    bool needs_no_hold = false;
    shared::Append::Retaining retaining = shared::Append::Retaining::nothing;
  };

  /// A `Page` that owns its texts.
  struct OwnedPage {
    shared::Page view() const;

    shared::Page page;
    std::string summary;
    std::vector<std::pair<Position, std::string>> entries;
  };

  explicit Primary(Sizes sizes) : sizes_(sizes) {}

  void note_call(Time now) {
    if (now > last_call + std::chrono::seconds(2))
      clock = std::max(clock, static_cast<Position>((now + std::chrono::seconds(10)).time_since_epoch().count()));
    last_call = std::max(last_call, now);
  }

  Position tick(Position floor) { return clock = std::max(clock + 1, floor); }

  shared::Appended append(const std::string& name, const Stamp& stamp, const Batch& batch);
  OwnedPage read(const std::string& name, const shared::Read& read) const;
  shared::Saved save(const shared::DeviceSave& save);
  shared::Saved save(const Stamp& stamp, const shared::LogSave& save);
  void drop(const std::string& name, const Stamp& stamp, std::span<const Position> positions);
  Position hold(const std::string& name, const Stamp& stamp, const std::string& user, std::uint64_t token);
  void unhold(const std::string& name, const Stamp& stamp, const std::string& user, std::uint64_t token);
  shared::Storage::HoldPage read_holds(const std::string& name, const std::string& cursor) const;
  std::string claim_key(const std::string& scope, const Stamp& stamp, const std::string& value, bool replaces);
  void schedule(const std::string& agenda, const std::string& name, Time due, shared::Storage::Move move);
  std::vector<std::string> claim_due(const std::string& agenda, const Stamp& stamp);
  void add_to_rings(const shared::Rings& rings, const Stamp& stamp, const shared::Rings::Additions& additions);
  std::vector<shared::Rings::Ring> read_rings(const shared::Rings& rings, const Stamp& stamp) const;

  /// Gives whether anyone listens.
  bool publish(const std::string& channel, const Broadcast& broadcast) const;

  static constexpr Duration claim_time = 30s;
  static constexpr Duration fallback_claim_time = 2s;

  Data data;
  Position clock = 0;
  Time last_call;
  std::uint64_t incarnation = 0;   ///< Rises when another server takes its place.
  std::uint64_t losses = 0;        ///< How often it has lost what it had confirmed.
  std::uint64_t losses_found = 0;  ///< Those that a new run has been begun for.
  std::optional<Time> fails_at;    ///< Until then its replica gets nothing, and then takes over.

  /// By channel, and then by loop.
  std::map<std::string, std::map<std::string, std::function<void(const Broadcast&)>>> listeners;
  std::function<void(const std::string& log, const Message&)> on_append;

  // For the checks.
  std::map<std::string, Moment> rings_erased_at;
  std::set<std::string> taken_over;  ///< The logs in which a lease has been ended by another than its holder.

 private:
  void commit(const std::string& name, const Stamp& stamp);

  Sizes sizes_;
};

/// A Redis, or a Redis Cluster.
struct Redis {
  std::size_t index_of(std::string_view key) const { return (stable_hash(key) ^ salt) % 251 % primaries.size(); }
  Primary& primary_of(std::string_view key) { return primaries[index_of(key)]; }

  std::vector<Primary> primaries;
  std::uint64_t salt = 0;
  std::uint64_t run = 0;
};

}  // namespace ramen::test::simulation::cluster
