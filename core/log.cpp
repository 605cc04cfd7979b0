#include "core/log.hpp"

#include "core/assert.hpp"
#include "core/late_arrivals.hpp"
#include "core/notes.hpp"

namespace ramen {
namespace {

constexpr std::size_t kept_departures = DeviceProfile::undelivered_kept;

void trim(std::vector<LogMarks::Departure>& departures) {
  keep_newest(departures, 2 * kept_departures, kept_departures, &LogMarks::Departure::record);
}

bool is_counted(const LogEntry& entry) {
  return !entry.fate && !entry.has_overflowed;
}

std::uint32_t receipts_owed(const LogEntry& entry) {
  return (!is_counted(entry) && entry.claims.behind > 0) || (entry.fate && entry.claims.listed > 0) ? 1 : 0;
}

std::size_t pending_claims(const LogEntry& entry) {
  const Claims& claims = entry.claims;
  return (is_counted(entry) ? claims.behind : 0) + (entry.fate ? 0 : claims.listed) + (claims.waits ? 1U : 0U);
}

std::size_t withdrawn_weight_of(const Message& message) {
  return std::max(message.size(), Log::most_withdrawn_bytes / Log::most_withdrawn);
}

Usage usage_of(const Message& message) {
  return {message.footprint() + Log::footprint_of(message), message.payload_bytes()};
}

std::size_t bytes_of(const LogMarks::Departure& departure) {
  return 2 * sizeof departure + departure.record.type.size() + departure.record.topic.size();
}

std::size_t bytes_of(const DeviceName& address) {
  return 2 * sizeof(DeviceName) + address.device.size() + address.app.size();
}

/// The oldest messages of a full log have long left the cache.
void prefetch_removal(const auto& slots, std::size_t first) {
  for (const auto& slot : prefetch_messages(slots, first)) {
    if (!slot.entry) continue;
    prefetch(&slot.entry->stored.pooled());
    prefetch(&slot.entry->message() + 1);  // Its charges are at its end.
    prefetch(slot.entry->message().json().data());
  }
}

}  // namespace

void LogEntry::on_unreferenced() {
  if (!claims.any()) log->erase(*this);
}

void LogMarks::merge(const LogMarks& other) {
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    overflowed[lane] = std::max(overflowed[lane], other.overflowed[lane]);
    expired[lane] = std::max(expired[lane], other.expired[lane]);
  }
  lost = std::max(lost, other.lost);
  for (const Departure& departure : other.departures) {
    if (std::ranges::count(departures, departure.position, &Departure::position) == 0) departures.push_back(departure);
  }
  std::ranges::sort(departures, {}, [](const Departure& each) { return std::pair(each.record.time, each.position); });
  trim(departures);
}

Position LogMarks::last() const {
  Position last = std::max({std::ranges::max(overflowed), std::ranges::max(expired), lost});
  for (const Departure& departure : departures) last = std::max(last, departure.position);
  return last;
}

/// Keeps the totals right.
template <class Change>
void Log::change_departures(Change change) {
  if (!marks_) return;
  for (const auto& each : marks_->departures) totals_.departure_bytes[each.record.kind()] -= bytes_of(each);
  change(marks_->departures);
  for (const auto& each : marks_->departures) totals_.departure_bytes[each.record.kind()] += bytes_of(each);
}

Log::~Log() {
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    for_each_after(lane, 0, [this](LogEntry& entry) {
      RAMEN_ASSERT(entry.references == 0);
      erase(entry);
    });
    if (lanes_[lane]) totals_.bytes -= sizeof(Lane);
  }
  change_departures([](auto& departures) { departures.clear(); });
  if (marks_) totals_.bytes -= sizeof(LogMarks);
}

EntryRef Log::append(const MessageRef& stored, Claims claims, Arrival arrival, Time now, const Limits& limits,
                     Observer& observer) {
  const Message& message = *stored;
  const bool dedups = !is_internal_ && !message.dedup_key().empty();
  // One that was withdrawn has no successor to replace what it did.
  if (dedups && (arrival == Arrival::usual || arrival == Arrival::withdrawn)) {
    if (const Keyed* keyed = find_keyed(message); keyed && is_overtaken_by(message, keyed->entry->message())) {
      if (arrival == Arrival::usual) arrival = Arrival::late;
    } else if (keyed) {
      end_replaced(*keyed->entry, now, observer);
    }
  }

  EntryRef entry = add(stored, claims);
  // An overflow passes over a withdrawn entry.
  if (message.position <= marks().overflowed[entry->lane] && arrival != Arrival::withdrawn)
    leave(*entry, Fate::dropped, std::nullopt, observer);
  // The retention may have saved its end before this log had saved its departure.
  const bool is_untold = message.retain && claims.listed > 0 && arrival != Arrival::usual &&
                         std::ranges::count(marks().departures, message.position, &LogMarks::Departure::position) == 0;
  const auto time = arrival == Arrival::late || is_untold ? std::optional(now) : std::nullopt;
  if (arrival == Arrival::withdrawn) {
    leave(*entry, Fate::withdrawn, time, observer);
  } else if (dedups && arrival != Arrival::usual) {
    entry->is_late = true;
    leave(*entry, Fate::replaced, time, observer);
  } else if (dedups) {
    index(*entry);
  }
  shrink(*lanes_[entry->lane], now, limits, observer);
  return entry;
}

void Log::index(LogEntry& entry) {
  if (!by_dedup_key_) by_dedup_key_ = std::make_unique<TextMap<Keyed>>();
  by_dedup_key_->emplace(dedup_scope(entry.message()), Keyed{&entry});
}

std::vector<EntryRef> Log::insert_older(std::span<const MessageRef> messages) {
  std::vector<EntryRef> entries;
  std::array<std::vector<Slot>, lane_count> added;
  for (const MessageRef& stored : messages) {
    if (LogEntry* known = find(lane_of(*stored), stored->position)) {
      if (!known->fate) entries.emplace_back(known);
      continue;
    }
    if (find_keyed(*stored)) continue;
    LogEntry& entry = *entries.emplace_back(make_entry(stored, {}));
    uncount(entry);
    entry.has_overflowed = true;
    if (!is_internal_ && !stored->dedup_key().empty()) index(entry);
    added[entry.lane].push_back({stored->position, &entry});
  }
  for (std::size_t each = 0; each < lane_count; ++each) {
    if (added[each].empty()) continue;
    Lane& lane = *lanes_[each];
    std::erase_if(lane.slots, [](const Slot& slot) { return !slot.entry; });
    std::vector<Slot> merged(lane.slots.size() + added[each].size());
    std::ranges::merge(lane.slots, added[each], merged.begin(), {}, &Slot::position, &Slot::position);
    lane.slots = std::move(merged);
    lane.head = lane.oldest = 0;
    lane.expires_in_order = false;
  }
  return entries;
}

Log::Lane& Log::make_lane(std::uint8_t index) {
  if (!lanes_[index]) {
    lanes_[index] = std::make_unique<Lane>();
    totals_.bytes += sizeof(Lane);
  }
  return *lanes_[index];
}

EntryRef Log::add(const MessageRef& stored, Claims claims) {
  Lane& lane = make_lane(lane_of(*stored));
  compact(lane);
  RAMEN_ASSERT(lane.slots.empty() || lane.slots.back().position < stored->position);
  EntryRef entry = make_entry(stored, claims);
  lane.slots.push_back({stored->position, &*entry});
  return entry;
}

/// The caller gives it a slot.
EntryRef Log::make_entry(const MessageRef& stored, Claims claims) {
  const Message& message = *stored;
  EntryRef entry(new LogEntry{stored, this, 0, claims, lane_of(message)});
  Lane& lane = make_lane(entry->lane);
  lane.expires_in_order = lane.entries == 0 || (lane.expires_in_order && lane.last_expiry <= message.expires_at);
  lane.last_expiry = message.expires_at;
  next_expiry_ = std::min(next_expiry_, message.expires_at);
  ++lane.entries;
  ++lane.counted;
  lane.counted_bytes += message.size();
  ++entries_;
  waiting_ += claims.waits ? 1 : 0;
  kept_ += claims.is_kept ? 1 : 0;
  fallbacks_ += claims.falls_back ? 1 : 0;
  usage_.add(usage_of(message));
  if (is_for_topic_) totals_.of_topics.add(usage_of(message));
  totals_.bytes += footprint_of(message);
  totals_.claims += pending_claims(*entry);
  return entry;
}

void Log::shrink(Lane& lane, Time now, const Limits& limits, Observer& observer) {
  const auto is_over = [&] {
    return lane.counted > limits.mailbox_messages || lane.counted_bytes > limits.mailbox_bytes;
  };
  if (is_over()) expire(now, observer);
  while (is_over()) {
    RAMEN_ASSERT(lane.oldest < lane.slots.size());
    if (lane.oldest % prefetched_slots == 0) prefetch_removal(lane.slots, lane.oldest);
    LogEntry* entry = lane.slots[lane.oldest++].entry;
    if (entry && is_counted(*entry)) leave(*entry, Fate::dropped, now, observer);
  }
}

void Log::drop_all(Time now, Observer& observer) {
  Limits none;
  none.mailbox_messages = 0;
  for (const auto& lane : lanes_) {
    if (lane) shrink(*lane, now, none, observer);
  }
}

Log::Keyed* Log::find_keyed(const Message& message) const {
  if (!by_dedup_key_ || message.dedup_key().empty()) return nullptr;
  const auto found = by_dedup_key_->find(dedup_scope(message));
  return found == by_dedup_key_->end() ? nullptr : &found->second;
}

bool Log::replace(const LogEntry& newer, const DeviceName* address, Time now, Observer& observer) {
  constexpr std::size_t most_addresses = 1024;
  const Keyed* keyed = find_keyed(newer.message());
  if (!keyed || is_overtaken_by(newer.message(), keyed->entry->message())) return false;
  LogEntry& entry = *keyed->entry;
  // One that waits has no device yet, so after that many replacements it is taken for stale everywhere.
  const bool has_too_many = keyed->replaced_for.size() >= most_addresses;
  const bool is_stale = entry.claims.waits && has_too_many;
  if (!address || is_stale || entry.message().expires_at <= now) {
    end_replaced(entry, now, observer);
    return false;
  }
  const EntryRef held(&entry);
  if (has_too_many) clear_claim(entry, &Claims::is_kept);
  // If the newer one waits, the two have no known device in common.
  return (entry.claims.waits || entry.claims.is_kept || !newer.claims.waits) && add_replaced_for(entry, *address);
}

void Log::end_replaced(LogEntry& entry, Time now, Observer& observer) {
  const Time expires_at = entry.message().expires_at;
  leave(entry, expires_at <= now ? Fate::expired : Fate::replaced, std::min(expires_at, now), observer);
}

std::span<const DeviceName> Log::replaced_for(const LogEntry& entry) const {
  const Keyed* keyed = is_for_topic_ ? nullptr : find_keyed(entry.message());
  if (!keyed || keyed->entry != &entry) return {};
  return keyed->replaced_for;
}

bool Log::add_replaced_for(const LogEntry& entry, const DeviceName& address) {
  Keyed* keyed = find_keyed(entry.message());
  if (!keyed || keyed->entry != &entry || std::ranges::count(keyed->replaced_for, address) > 0) return false;
  keyed->replaced_for.push_back(address);
  totals_.bytes += bytes_of(address);
  return true;
}

EntryRef Log::apply(const Message& note, Time now, Observer& observer) {
  const Position position = noted_position(note);
  EntryRef entry(position == 0 ? find(note.id) : find(position));
  if (!entry || entry->message().id != note.id) return {};
  if (note.kind == MessageKind::withdrawal) withdraw(*entry, now, observer);
  clear_claim(*entry, &Claims::falls_back);
  return entry;
}

std::vector<EntryRef> Log::apply_to_topic(const Message& note, Time now, Observer& observer) {
  std::vector<EntryRef> entries;
  if (!clears_room(note)) {
    if (EntryRef entry = apply(note, now, observer)) entries.push_back(std::move(entry));
    return entries;
  }
  for_each([&](LogEntry& entry) {
    if (is_withdrawn_by(note, entry.message())) entries.emplace_back(&entry);
  });
  for (const EntryRef& entry : entries) withdraw(*entry, now, observer);
  return entries;
}

void Log::withdraw(LogEntry& entry, Time now, Observer& observer) {
  const Time expires_at = entry.message().expires_at;
  if (!entry.fate)
    leave(entry, expires_at <= now ? Fate::expired : Fate::withdrawn, std::min(expires_at, now), observer);
}

bool Log::clear_claim(LogEntry& entry, bool Claims::* kind) {
  RAMEN_ASSERT(kind != &Claims::waits);
  if (!std::exchange(entry.claims.*kind, false)) return false;
  --(kind == &Claims::is_kept ? kept_ : fallbacks_);
  return true;
}

void Log::end_claim(LogEntry& entry, bool Claims::* kind) {
  const EntryRef held(&entry);
  clear_claim(entry, kind);
}

void Log::end_withdrawn(LogEntry& entry) {
  const EntryRef held(&entry);
  owing_receipts_ -= receipts_owed(entry);
  entry.claims = {};
}

void Log::expire(Time now, Observer& observer) {
  if (now < next_expiry_) return;
  next_expiry_ = never;
  for (const auto& lane : lanes_) {
    if (!lane) continue;
    for (auto i = lane->head; i < lane->slots.size(); ++i) {
      LogEntry* entry = lane->slots[i].entry;
      if (!entry || entry->fate.value_or(Fate::withdrawn) != Fate::withdrawn) continue;
      const Time expires_at = entry->message().expires_at;
      if (expires_at <= now) {
        if (!entry->fate) {
          leave(*entry, Fate::expired, expires_at, observer);
        } else if (!observer.wants_receipts(entry->message(), Fate::withdrawn)) {
          end_withdrawn(*entry);
        }
        continue;
      }
      next_expiry_ = std::min(next_expiry_, expires_at);
      if (lane->expires_in_order) break;
    }
    compact(*lane);
  }
}

/// With no `time`, it left in an earlier run, and was told of then.
void Log::leave(LogEntry& entry, Fate fate, std::optional<Time> time, Observer& observer) {
  // Whoever withdraws it has a reference of its own.
  const bool was_alone = entry.references <= (fate == Fate::withdrawn ? 1U : 0U);
  const EntryRef kept(&entry);
  const Message& message = entry.message();
  const bool was_counted = is_counted(entry);
  const bool was_pending = !entry.fate;
  const std::size_t claims_before = pending_claims(entry);
  owing_receipts_ -= receipts_owed(entry);
  uncount(entry);
  if (fate == Fate::dropped) {
    entry.has_overflowed = true;
    own_marks().overflowed[entry.lane] = std::max(marks().overflowed[entry.lane], message.position);
  } else {
    entry.fate = fate;
    unindex(entry);
    if (fate == Fate::expired && message.has_default_ttl)
      own_marks().expired[entry.lane] = std::max(marks().expired[entry.lane], message.position);
  }
  Claims ended{was_counted ? entry.claims.behind : 0, was_pending && entry.fate ? entry.claims.listed : 0,
               std::exchange(entry.claims.waits, false)};
  const std::size_t devices = std::size_t{ended.behind} + ended.listed;
  ended.is_kept = clear_claim(entry, &Claims::is_kept) &&
                  (fate == Fate::dropped || (devices == 0 && entry.claims.listed == 0 && was_alone));
  ended.falls_back = (fate == Fate::replaced || fate == Fate::withdrawn) && clear_claim(entry, &Claims::falls_back);
  waiting_ -= ended.waits ? 1 : 0;
  totals_.claims -= claims_before - pending_claims(entry);
  if (time && ended.any()) observer.on_leave(entry, fate, *time, ended);
  if (time && devices > 0 && observer.has_room_for_departure(kind_of(fate))) record(entry, fate, *time);
  // The text of a deleted post must not wait for any device.
  if (devices > 0 && !observer.wants_receipts(message, fate) && (fate != Fate::withdrawn || is_post(message))) {
    if (was_counted) entry.claims.behind = 0;
    if (entry.fate) entry.claims.listed = 0;
  }
  owing_receipts_ += receipts_owed(entry);
  if (fate != Fate::withdrawn || !is_for_topic_) return;
  withdrawn_weight_ += static_cast<std::uint32_t>(withdrawn_weight_of(message));
  if (withdrawn_weight_ > most_withdrawn_bytes / 4) trim_withdrawn(observer);
}

/// It walks the log, so it is done only once so many more have been withdrawn.
void Log::trim_withdrawn(Observer& observer) {
  std::vector<EntryRef> withdrawn;
  for_each([&withdrawn](LogEntry& entry) {
    if (entry.fate == Fate::withdrawn) withdrawn.emplace_back(&entry);
  });
  std::ranges::sort(withdrawn, std::greater(), [](const EntryRef& each) { return each->message().position; });
  std::size_t weight = 0;
  for (const EntryRef& each : withdrawn) {
    const bool is_surplus =
        std::exchange(weight, weight + withdrawn_weight_of(each->message())) >= most_withdrawn_bytes;
    if (is_surplus && !observer.wants_receipts(each->message(), Fate::withdrawn)) end_withdrawn(*each);
  }
  withdrawn_weight_ = 0;
}

void Log::record(const LogEntry& entry, Fate fate, Time time) {
  const Message& message = entry.message();
  auto& departures = own_marks().departures;
  // Trimming in bulk keeps a log that overflows all the time cheap.
  constexpr std::ptrdiff_t most = kept_departures + 8;
  const auto kind = [](const LogMarks::Departure& each) { return each.record.kind(); };
  if (std::ssize(departures) >= most && std::ranges::count(departures, kind_of(fate), kind) >= most)
    change_departures(trim);
  departures.push_back({message.position, entry.lane, MessageRecord::of(message, time, false, fate)});
  totals_.departure_bytes[kind_of(fate)] += bytes_of(departures.back());
}

void Log::uncount(const LogEntry& entry) {
  if (!is_counted(entry)) return;
  --lanes_[entry.lane]->counted;
  lanes_[entry.lane]->counted_bytes -= entry.message().size();
}

void Log::unindex(const LogEntry& entry) {
  if (!by_dedup_key_ || entry.message().dedup_key().empty()) return;
  const auto found = by_dedup_key_->find(dedup_scope(entry.message()));
  if (found == by_dedup_key_->end() || found->second.entry != &entry) return;
  for (const DeviceName& address : found->second.replaced_for) totals_.bytes -= bytes_of(address);
  by_dedup_key_->erase(found);
  if (by_dedup_key_->empty()) by_dedup_key_.reset();
}

/// It moves no other slot, so it may happen while a lane is walked.
void Log::erase(LogEntry& entry) {
  const Message& message = entry.message();
  Lane& lane = *lanes_[entry.lane];
  Slot& slot = lane.slots[index_after(lane, message.position - 1)];
  RAMEN_ASSERT(slot.entry == &entry);
  slot.entry = nullptr;
  uncount(entry);
  if (!entry.fate) unindex(entry);
  while (lane.head < lane.slots.size() && !lane.slots[lane.head].entry) ++lane.head;
  if (--lane.entries == 0) {
    lane.slots.clear();
    if (lane.slots.capacity() > 4) lane.slots.shrink_to_fit();
    lane.head = lane.oldest = 0;
  }
  if (--entries_ == 0) next_expiry_ = never;
  usage_.remove(usage_of(message));
  if (is_for_topic_) totals_.of_topics.remove(usage_of(message));
  totals_.bytes -= footprint_of(message);
  totals_.claims -= pending_claims(entry);
  delete &entry;
}

/// Keeps memory in proportion to what is held, at a constant cost for each removal.
void Log::compact(Lane& lane) {
  if (lane.slots.size() <= std::size_t{2} * lane.entries) return;
  std::vector<Slot> kept;
  kept.reserve(lane.entries + lane.entries / 2 + 1);
  std::ranges::copy_if(lane.slots, std::back_inserter(kept), [](const Slot& slot) { return slot.entry != nullptr; });
  lane.slots = std::move(kept);
  lane.head = lane.oldest = 0;
}

std::size_t Log::index_after(const Lane& lane, Position position) {
  if (lane.head == lane.slots.size() || lane.slots[lane.head].position > position) return lane.head;
  const auto found =
      std::ranges::upper_bound(lane.slots.begin() + lane.head, lane.slots.end(), position, {}, &Slot::position);
  return static_cast<std::size_t>(found - lane.slots.begin());
}

LogEntry* Log::find(std::size_t lane, Position position) const {
  if (!lanes_[lane]) return nullptr;
  const auto& slots = lanes_[lane]->slots;
  const auto index = index_after(*lanes_[lane], position - 1);
  return index < slots.size() && slots[index].position == position ? slots[index].entry : nullptr;
}

LogEntry* Log::find(Position position) const {
  LogEntry* entry = nullptr;
  for (std::size_t lane = 0; lane < lane_count && !entry; ++lane) entry = find(lane, position);
  return entry;
}

/// From the newest back, since it is most often a recent one.
LogEntry* Log::find(const MessageId& id) const {
  for (const auto& lane : lanes_) {
    for (std::size_t i = lane ? lane->slots.size() : 0; i-- > 0;) {
      if (LogEntry* entry = lane->slots[i].entry; entry && entry->message().id == id) return entry;
    }
  }
  return nullptr;
}

void Log::add_claim(LogEntry& entry, std::uint32_t Claims::* kind) {
  RAMEN_ASSERT(kind == &Claims::behind ? is_counted(entry) : !entry.fate);
  ++(entry.claims.*kind);
  ++totals_.claims;
}

EntryRef Log::take_claim(LogEntry& entry, std::uint32_t Claims::* kind) {
  RAMEN_ASSERT(entry.claims.*kind > 0);
  owing_receipts_ -= receipts_owed(entry);
  totals_.claims -= pending_claims(entry);
  --(entry.claims.*kind);
  owing_receipts_ += receipts_owed(entry);
  totals_.claims += pending_claims(entry);
  return EntryRef(&entry);
}

EntryRef Log::take_waiting(LogEntry& entry) {
  RAMEN_ASSERT(entry.claims.waits);
  entry.claims.waits = false;
  --waiting_;
  --totals_.claims;
  return EntryRef(&entry);
}

void Log::drop_claims() {
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    for_each_after(lane, 0, [this](LogEntry& entry) {
      const EntryRef kept(&entry);
      totals_.claims -= pending_claims(entry);
      entry.claims = {};
    });
  }
  waiting_ = kept_ = fallbacks_ = owing_receipts_ = 0;
}

Position Log::last_position() const {
  Position last = 0;
  for (const auto& lane : lanes_) {
    if (lane && !lane->slots.empty()) last = std::max(last, lane->slots.back().position);
  }
  return last;
}

const LogMarks& Log::marks() const {
  static const LogMarks none;
  return marks_ ? *marks_ : none;
}

LogMarks& Log::own_marks() {
  if (!marks_) {
    marks_ = std::make_unique<LogMarks>();
    totals_.bytes += sizeof(LogMarks);
  }
  return *marks_;
}

void Log::restore_marks(LogMarks marks) {
  if (marks.last() == 0) return;
  LogMarks& own = own_marks();
  change_departures([&](const auto&) { own = std::move(marks); });
}

void Log::forget_departures(RecordKind kind) {
  change_departures([kind](auto& departures) {
    std::erase_if(departures, [kind](const auto& each) { return each.record.kind() == kind; });
    departures.shrink_to_fit();
  });
}

}  // namespace ramen
