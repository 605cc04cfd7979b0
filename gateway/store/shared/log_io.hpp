#pragma once

#include "gateway/store/shared/context.hpp"

// Reading and rewriting a whole log, in calls that each keep the store busy only briefly.
namespace ramen::shared {

/// A log at one moment. It may also have entries that the summary has ended.
struct Snapshot {
  std::size_t device_bytes() const {
    std::size_t bytes = 0;
    for (const StoredDevice& device : devices) bytes += device.bytes.size();
    return bytes;
  }

  LogHead head;
  LogSummary summary;
  std::vector<StoredDevice> devices;
  Entries entries;
};

/// For `payload_bytes`.
inline constexpr std::size_t all_payloads = std::numeric_limits<std::uint32_t>::max();

/// For `payload_bytes`: as many as the cache has room for.
inline constexpr std::size_t cached_payloads = all_payloads - 1;

/// The same for a read that can be done without. It is refused if not even its headers fit in memory.
inline constexpr std::size_t cached_payloads_if_room = all_payloads - 2;

/// For `after`: no entries.
inline constexpr Position summary_only = std::numeric_limits<Position>::max();

/// Reads the entries after a position, with the payloads of up to `payload_bytes`.
void read_log(Context& context, std::string log, Position after, std::size_t payload_bytes, Done<Snapshot> done);

/// Gives just the headers of the entries after `known.last`, of a log that has since come to `last` at least.
void read_log_again(Context& context, std::string log, const LogHead& known, Position last, Done<Snapshot> done);

/// Gives those of the entries at `positions` that the log still has, whole.
void read_entries(Context& context, std::string log, std::vector<Position> positions, Done<Entries> done);

/// Deletes entries, first to last.
void drop_entries(Context& context, const std::string& log, std::vector<Position> positions, Done<Nothing> done);

/// Completes `save` with what a replay of `read` came to, and makes it. `added` is the weight of the entries that were
/// replayed besides. A conflict changes nothing.
void save_tidied(Context& context, const Snapshot& read, Tidied tidied, std::size_t added, LogSave save,
                 Done<Saved> done);

/// The refusal for what `encoding::Damaged` was thrown for.
Error damaged_log(std::string_view log);

}  // namespace ramen::shared
