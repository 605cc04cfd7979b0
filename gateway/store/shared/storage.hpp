#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/shared/records.hpp"
#include "gateway/base/done.hpp"

namespace ramen::shared {

/// How far a write must have gone before it is answered.
enum class Safety : std::uint8_t {
  primary,
  replica,
  replica_if_able,  ///< One that lags is not waited for. Should the write then be lost, a new run begins.
};

/// What a store itself knows of a log. All is 0 for one that it does not have.
struct LogHead {
  Position born = 0;
  Position last = 0;
  Position version = 0;     ///< Of its summary, and of who its devices are and who holds them.
  std::uint64_t added = 0;  ///< The weight of all that was ever appended.
  std::uint64_t size = 0;   ///< The weight of the entries that it has.
  std::uint64_t count = 0;
  std::uint64_t readers = 0;  ///< A user's devices, or a topic's holds.
  Time due = never;           ///< When it should next be tidied.
  bool has_internal_readers = false;
  bool retains = false;  ///< It may have retained messages, or remember losing some.
};

/// A device as the store has it.
struct StoredDevice {
  static constexpr std::size_t id_bytes = 16;
  static constexpr std::size_t loop_bytes = 16;
  static constexpr std::size_t lease_bytes = 32;  ///< The id of the loop that holds it, and a number.
  static constexpr std::size_t tag_bytes = 40;    ///< The lease, or blanks, and what changes at each save.

  std::string_view tag() const { return std::string_view(bytes).substr(0, tag_bytes); }
  std::string_view lease() const { return trimmed(tag().substr(0, lease_bytes)); }
  std::string_view record() const { return std::string_view(bytes).substr(tag().size()); }

  std::string id;
  std::string bytes;  ///< Its tag, and then its record. Empty for none.
};

/// Adds entries to a log, and tells its listeners. A topic's log takes them only while it is held.
struct Append {
  struct Item {
    std::string_view scope;  ///< If not empty: for a while, another item with the same is a repeat, and is left out.
    std::string_view entry;
  };

  /// What its items mean to a topic's retained messages. The values go to the store.
  enum class Retaining : std::uint8_t {
    nothing,
    may_replace,  ///< A log that `retains` takes them even with no hold.
    retains,      ///< From now on the log does. Give it `needs_no_hold` too.
  };

  std::string_view log;
  boost::container::small_vector<Item, 1> items;
  Time first_expiry = never;
  bool has_receipts = false;
  bool needs_no_hold = false;
  bool is_lasting = false;      ///< The log is kept however long no one touches it.
  bool may_pass_limit = false;  ///< Of the store's memory.
  Safety safety = Safety::primary;
  bool joins_next = false;  ///< Nothing comes between it and the next append, which is alike. Only on one stream.
  Retaining retaining = Retaining::nothing;
};

struct Appended {
  bool is_held = false;
  std::optional<Time> due;                                 ///< If it is now earlier than it was.
  double fullness = 0;                                     ///< At 1 the log should be tidied.
  std::vector<std::pair<std::size_t, MessageId>> repeats;  ///< The index of each, and the id that came first.
  bool is_unread = false;  ///< It has no hold, and has taken them only for what they mean to its retained messages.
};

/// Asks for a small part of a log. Entries after the summary can only be walked, from the last back.
struct Read {
  static constexpr Position from_last = std::numeric_limits<Position>::max();

  std::string_view log;
  bool wants_summary = false;
  std::optional<Position> version = {};  ///< Of the summary that the caller has. With another, a walk starts again.
  Position walk_from = 0;                ///< 0 for no walk.
  Position after = 0;                    ///< Where the walk ends, unless the summary or a deleted entry comes first.
  std::span<const Position> positions = {};
  std::size_t payload_bytes = 0;  ///< Longer payloads are left out.
};

/// Its views are good until the callback returns.
struct Page {
  LogHead head;
  bool has_summary = false;
  std::string_view summary;
  std::vector<StoredDevice> devices;
  Position walk_from = 0;
  std::size_t positions_read = 0;
  std::vector<std::pair<Position, std::string_view>> entries;
};

/// A holder's save, which is refused unless the device still has `lease`.
struct DeviceSave {
  std::string log;
  std::string lease;
  StoredDevice device;
  Time due = never;
  std::vector<Position> trash = {};  ///< Deleted only if the user has no other device, and nothing waits for one.
  std::size_t trash_weight = 0;
  /// Nor is it deleted if the summary is older than this, as after a failover: a walk could not pass the holes.
  Position tidied_to = 0;
  Safety safety = Safety::primary;
};

/// Any other save. It is refused unless the log still has `version`, and each device its old tag.
struct LogSave {
  struct Device {
    std::string old_tag;
    StoredDevice stored;
  };

  struct Summary {
    std::string bytes;
    Position as_of = 0;
    std::uint64_t size = 0;   ///< Of the entries that stay,
    std::uint64_t added = 0;  ///< when the head had this.
    bool has_receipts = false;
    bool has_waiting = false;
    bool retains = false;  ///< False takes effect only if nothing has been appended after `as_of`.
  };

  std::string log;
  Position version = 0;
  std::optional<Summary> summary = {};
  std::vector<Position> trash = {};
  std::vector<Device> devices = {};
  Time due = never;
  Safety safety = Safety::primary;
  bool is_lasting = false;  ///< As an `Append`'s.
};

struct Saved {
  enum class Outcome : std::uint8_t { saved, trimmed, conflict, held_by_another };

  bool is_saved() const { return outcome <= Outcome::trimmed; }

  Outcome outcome = Outcome::saved;
  std::optional<Time> due;  ///< If the agenda must be told.
  std::uint64_t size = 0;
};

/// The entries that have been added to a log after `previous`, with consecutive positions from `first` on. With none,
/// it only says how far the log has come, or that it has been made or deleted.
struct Notice {
  Position born = 0;
  Position previous = 0;
  Position first = 0;
  std::string_view entries;
};

/// Some rings of pages under one name. Bytes are added to a ring's last page until that is full, and a new page takes
/// the place of the oldest.
struct Rings {
  static constexpr std::size_t page_bytes = 2 * kib;

  /// As one is read.
  struct Ring {
    bool has_wrapped = false;
    std::vector<std::string> pages;
  };

  /// Each with the index of its ring.
  using Additions = std::vector<std::pair<std::size_t, std::string>>;

  std::string name;
  std::size_t count = 0;
  std::size_t pages = 0;  ///< In each.
  Duration lifetime{};    ///< From the last addition.
};

/// Names, each with the time at which it is due.
using DueNames = std::vector<std::pair<Time, std::string>>;

/// The agenda of the fallbacks. A claim on one of its names lasts only two seconds.
inline const std::string fallback_agenda = "fallbacks";

/// All that one loop asks of a store that gateways share. It has no rule of delivery, and looks inside nothing but an
/// entry's first fields. After an error, a write may or may not have been made.
class Storage {
 public:
  /// No call deletes more entries than this.
  static constexpr std::size_t most_trash = 256;
  static constexpr std::size_t most_scheduled = 256;

  class Listener {
   public:
    /// From now on the log's notices come. Earlier ones may have been missed.
    virtual void on_listening(const std::string& log) = 0;
    virtual void on_deaf(const std::string& log, const Error& error) = 0;
    virtual void on_notice(const std::string& log, const Notice& notice) = 0;

    virtual void on_announced(const std::string& log, std::string_view entries) = 0;
    virtual void on_letter(std::string_view letter) = 0;

    /// No letter comes from `on_letters_lost` until `on_letters_missed`.
    virtual void on_letters_lost() = 0;
    virtual void on_letters_missed() = 0;

    /// `run` has risen.
    virtual void on_new_run() = 0;

   protected:
    ~Listener() = default;
  };

  /// The users of some of a topic's holds.
  struct HoldPage {
    std::string cursor;  ///< Empty after the last.
    std::vector<std::string> users;
  };

  virtual void set_listener(Listener& listener) = 0;

  // Logs.

  virtual void append(const Append& append, Done<Appended> done) = 0;
  virtual void read(const Read& read, Done<Page> done) = 0;
  virtual void save(const DeviceSave& save, Done<Saved> done) = 0;
  virtual void save(const LogSave& save, Done<Saved> done) = 0;
  virtual void drop(const std::string& log, std::span<const Position> positions, Done<Nothing> done) = 0;

  /// Gives entries to the log's listeners, and not to the log.
  virtual void announce(const std::string& log, std::string_view entries, Done<Nothing> done) = 0;

  /// Makes or renews a hold, and gives when the log was born.
  virtual void hold(const std::string& log, std::string_view user, std::uint64_t token, Safety safety,
                    Done<Position> done) = 0;
  virtual void unhold(const std::string& log, std::string_view user, std::uint64_t token, Done<Nothing> done) = 0;
  virtual void read_holds(const std::string& log, const std::string& cursor, Done<HoldPage> done) = 0;

  /// Gives what `scope` had, or else gives it `value` for the idempotency window. With `replaces`, it does that anyway.
  virtual void claim_key(const std::string& scope, const std::string& value, bool replaces, Safety safety,
                         Done<std::string> done) = 0;

  // Order.

  /// Whether appends are carried out, and their notices heard, in the order in which they were asked for.
  virtual bool is_one_stream() const = 0;

  /// That this loop has seen, in any log.
  virtual Position highest_position() const = 0;

  /// Afterwards every log gives higher positions than any that this loop has seen.
  virtual void spread_clock(std::function<void()> done) = 0;

  virtual void listen(const std::string& log, bool listens) = 0;

  /// Afterwards every notice has come of what was appended before the call, or else its log is deaf.
  virtual void flush_notices(std::function<void()> done) = 0;

  // Between loops.

  virtual const std::string& loop_id() const = 0;

  /// Gives whether that loop was listening.
  virtual void send(std::string_view loop, const std::string& letter, Done<bool> done) = 0;

  // Agendas: names, each with the time at which it is due.

  enum class Move : std::uint8_t { earlier, anywhere };

  /// `never` removes it.
  virtual void schedule(const std::string& agenda, std::string_view name, Time due, Move move) = 0;

  /// For up to `most_scheduled` names that must not be lost.
  virtual void schedule_safely(const std::string& agenda, const DueNames& names, Safety safety, Done<Nothing> done) = 0;

  /// Takes off some names that are due. Each comes back unless it is finished, or claimed again, in half a minute.
  virtual void claim_due(const std::string& agenda, Done<std::vector<std::string>> done) = 0;
  virtual void settle_claim(const std::string& agenda, std::string_view name, bool is_finished) = 0;

  // Rings.

  virtual void add_to_rings(const Rings& rings, const Rings::Additions& additions, Done<Nothing> done) = 0;
  virtual void read_rings(const Rings& rings, Done<std::vector<Rings::Ring>> done) = 0;
  virtual void erase_rings(const Rings& rings, Done<Nothing> done) = 0;

  // The store as a whole.

  /// Rises whenever the store is found to have lost what it had confirmed. 0 while it is not known.
  virtual std::uint64_t run() const = 0;

  /// Looks for such a loss now.
  virtual void check_run(Done<Nothing> done) = 0;

  /// Why there is no room for messages of so many bytes, if there is none.
  virtual std::optional<Error> refusal_of(Priority priority, std::size_t bytes) = 0;

  /// The same for more subscriptions, which would take `bytes` for their user.
  virtual std::optional<Error> refusal_of_subscriptions(std::size_t bytes) = 0;

  virtual bool is_half_full() const = 0;

 protected:
  ~Storage() = default;
};

}  // namespace ramen::shared
