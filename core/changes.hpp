#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/device.hpp"

namespace ramen {

// The seam between the rules and a store. A store gives each message a position and keeps it until every shard has
// released it, reads payloads back, and saves records. It looks inside none of them.

/// A piece of state that a store keeps under `kind`, `owner` and `name`.
struct Record {
  enum class Kind : std::uint8_t {
    device,      ///< `owner` is its user.
    user,        ///< That user's logs and grants.
    topic,       ///< What a topic's log has lost. Several shards may have one: see `merge_topic_records`.
    revocation,  ///< `owner` is its key. No shard has these.
    retained,    ///< What the topic `owner` has lost of its retained messages.
  };

  Kind kind = Kind::device;
  std::string owner;
  std::string name;
  std::string bytes;  ///< Empty if it is to be deleted; for a topic, if this shard no longer needs it.
};

/// The `name` of a device's record.
std::string device_record_name(std::string_view device, std::string_view app);

/// None if it is damaged.
std::optional<DeviceName> device_in_record_name(std::string_view name);

/// What to keep when a shard saves `fresh`, and the store has `kept` for the same topic.
std::string merge_topic_records(std::string_view kept, std::string_view fresh);

/// A topic's message that must come back as replaced or withdrawn, if it comes back.
struct Ending {
  Position position = 0;
  Fate fate = Fate::replaced;
};

/// What has changed in a shard. The users' records must be saved first, or in one step with the rest.
struct Changes {
  std::vector<std::string> users;  ///< Ask the shard for their records.
  std::vector<Record> topics;
  std::vector<Ending> ended;
  std::vector<Position> released;
  std::vector<Position> returned;  ///< What it had been lent by the `Retention`.
};

/// What a store knows of its own past.
struct Run {
  std::uint64_t generation = 0;  ///< How often the gateway has ended uncleanly on it, or it has lost something.

  /// The last generation that began with the store gone back in time, or damaged. Older records are owed a gap.
  std::uint64_t reset_generation = 0;
  std::uint64_t reset_salt = 0;  ///< Random, and new at each such start.
};

}  // namespace ramen
