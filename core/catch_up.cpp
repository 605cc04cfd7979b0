#include "core/catch_up.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "core/assert.hpp"

namespace ramen {
namespace {

void sort_by_time(std::vector<MessageRecord>& records) {
  std::ranges::sort(records, {}, [](const MessageRecord& each) { return std::pair(each.time, each.id); });
}

class CatchUp {
 public:
  CatchUp(DeviceState& state, const CatchUpRules& rules, CatchUpObserver& observer)
      : state_(state), rules_(rules), observer_(observer), mailbox_(rules.owner, state.numbering, state.passed) {
    constexpr std::size_t usual_backlog = 16;
    pending_.reserve(usual_backlog);
  }

  void read(const Source& source) {
    const auto list = std::ranges::find_if(state_.lists, [&](const DeviceState::List& each) {
      return source.address ? each.topic.empty() && each.address == *source.address : each.topic == source.topic;
    });
    if (list != state_.lists.end()) {
      for (const auto& item : list->items) read_item(*source.log, item);
    }
    if (!source.since) return;
    const bool has_lost = source.log->marks().lost > std::max(state_.as_of, *source.since);
    if (has_lost && observer_.minds_losses()) mailbox_.lose(Gap::overflow);
    for (std::size_t lane = 0; lane < lane_count; ++lane)
      read_lane(*source.log, lane, std::max(state_.passed[lane], *source.since));
    if (rules_.takes_waiting && source.address) read_waiting(*source.log);
  }

  Mailbox finish() {
    add_new_records();
    drop_surplus();
    if (!std::ranges::is_sorted(pending_, {}, &Pending::position)) std::ranges::sort(pending_, {}, &Pending::position);
    for (std::size_t lane = 0; lane < lane_count; ++lane)
      mailbox_.reserve(lane, static_cast<std::size_t>(std::ranges::count(pending_, lane, &Pending::lane)));
    for (const Pending& each : pending_)
      mailbox_.restore(each.entry, each.seq, each.ever_sent, rules_.now, rules_.limits, observer_);
    mailbox_.expire(rules_.now, observer_);
    return std::move(mailbox_);
  }

 private:
  struct Pending {
    EntryRef entry;
    Position position;
    Seq seq;
    std::uint8_t lane;
    bool ever_sent;
    bool is_live;
  };

  void read_item(Log& log, const DeviceState::Item& item) {
    bool is_withdrawn = false;
    if (LogEntry* found = log.find(item.lane, item.position); found && found->claims.listed > 0) {
      EntryRef entry = log.take_claim(*found, &Claims::listed);
      if (!entry->fate) return add(std::move(entry), item.seq, item.ever_sent);
      is_withdrawn = entry->fate == Fate::withdrawn;
      take_note(*entry, *entry->fate, item.ever_sent);
    }
    // It has been replaced, or has expired. If the log no longer knows which, a needless gap is the safe mistake.
    bool may_have_expired = item.position <= log.marks().expired[item.lane];
    bool may_have_overflowed = rules_.may_lose_listed && item.position <= log.marks().overflowed[item.lane];
    for (const auto& departure : log.marks().departures) {
      const Fate fate = departure.record.fate;
      if (departure.position != item.position || (fate == Fate::dropped && !rules_.may_lose_listed)) continue;
      note(departure.record, item.ever_sent);
      may_have_expired = fate == Fate::expired;
      may_have_overflowed = fate == Fate::dropped;
      if (fate == Fate::withdrawn && !std::exchange(is_withdrawn, true))
        mailbox_.tell_withdrawn(departure.record.id, never, item.ever_sent, rules_.limits);
    }
    if (is_withdrawn) return;
    if (may_have_overflowed) mailbox_.lose(Gap::overflow, item.seq);
    if (rules_.may_lose_listed && !may_have_overflowed) observer_.on_missed();
    if (item.has_default_ttl && may_have_expired) lose_to_expiry(item.seq);
  }

  /// Of an entry that has left its log while the device was offline.
  void take_note(const LogEntry& entry, Fate fate, bool ever_sent) {
    const Message& message = entry.message();
    if (message.receipt) observer_.on_receipt(message, fate);
    if (fate == Fate::withdrawn) mailbox_.tell_withdrawn(message.id, message.published_at, ever_sent, rules_.limits);
  }

  void read_lane(Log& log, std::size_t lane, Position position) {
    const LogMarks& marks = log.marks();
    if (marks.overflowed[lane] > position) mailbox_.lose(Gap::overflow);
    if (marks.expired[lane] > position) lose_to_expiry(0);
    if (const Position last = std::max(marks.overflowed[lane], marks.expired[lane]); last > position)
      mailbox_.pass(lane, last);
    for (const auto& departure : marks.departures) {
      if (departure.lane != lane || departure.position <= position) continue;
      note(departure.record, false);
      // It may linger in the store for longer than what replaced it.
      if (departure.record.fate == Fate::replaced && !log.is_for_topic()) mailbox_.pass(lane, departure.position);
    }

    const Position start = log.owes_receipts() ? position : std::max(position, marks.overflowed[lane]);
    log.for_each_after(lane, start, [&](LogEntry& found) {
      if (!found.fate && !found.has_overflowed) return add(log.take_claim(found, &Claims::behind), 0, false);
      if (found.claims.behind == 0) return;
      const EntryRef entry = log.take_claim(found, &Claims::behind);
      take_note(*entry, entry->has_overflowed ? Fate::dropped : entry->fate.value_or(Fate::dropped), false);
      mailbox_.pass(lane, entry->message().position);
    });
  }

  /// What was published since the device was made is its own anyway.
  void read_waiting(Log& log) {
    log.for_each([&](LogEntry& entry) {
      if (entry.claims.waits) return add(log.take_waiting(entry), 0, false);
      if (state_.is_new && entry.claims.is_kept && entry.message().position <= state_.created)
        add(EntryRef(&entry), 0, false);
    });
  }

  void add(EntryRef entry, Seq seq, bool ever_sent) {
    const Message& message = entry->message();
    if (!observer_.on_join(message)) return;
    const auto matches = [this](const DeviceName& address) { return state_.profile.name.matches(address); };
    if (std::ranges::any_of(entry->log->replaced_for(*entry), matches)) {
      mailbox_.pass(entry->lane, message.position);
      observer_.on_replaced_here();
      return observer_.on_leave(*entry, Fate::replaced, ever_sent);
    }
    const std::uint8_t lane = entry->lane;
    pending_.push_back({std::move(entry), message.position, seq, lane, ever_sent, message.expires_at > rules_.now});
  }

  /// Many full logs hold far more than one mailbox, and what cannot stay is not worth sorting or queueing.
  void drop_surplus() {
    const std::size_t most = rules_.limits.mailbox_messages + DeviceProfile::undelivered_kept;
    if (pending_.size() <= most) return;
    const auto first_dropped = pending_.begin() + static_cast<std::ptrdiff_t>(most);
    std::ranges::nth_element(pending_, first_dropped, {},
                             [](const Pending& each) { return std::tuple(!each.is_live, each.lane, ~each.position); });
    std::for_each(first_dropped, pending_.end(), [this](const Pending& each) {
      const Message& message = each.entry->message();
      if (each.is_live) {
        mailbox_.lose(Gap::overflow, each.seq);
      } else {
        observer_.on_missed();
        if (message.has_default_ttl) lose_to_expiry(each.seq);
      }
      mailbox_.pass(each.lane, each.position);
      observer_.on_leave(*each.entry, each.is_live ? Fate::dropped : Fate::expired, each.ever_sent);
    });
    pending_.erase(first_dropped, pending_.end());
  }

  void lose_to_expiry(Seq seq) {
    if (rules_.owner != Mailbox::Owner::worker) mailbox_.lose(Gap::expired, seq);
  }

  /// A device may meet a departure more than once.
  void note(const MessageRecord& record, bool ever_sent) {
    if (std::ranges::count(state_.profile.undelivered, record.id, &MessageRecord::id) > 0) return;
    if (new_records_.size() >= 2 * DeviceProfile::undelivered_kept) {
      sort_by_time(new_records_);
      keep_newest(new_records_, DeviceProfile::undelivered_kept);
    }
    new_records_.push_back(record);
    new_records_.back().ever_sent = ever_sent;
  }

  void add_new_records() {
    if (new_records_.empty()) return;
    auto& undelivered = state_.profile.undelivered;
    sort_by_time(new_records_);
    std::vector<MessageRecord> all;
    std::ranges::merge(undelivered, new_records_, std::back_inserter(all), {}, &MessageRecord::time,
                       &MessageRecord::time);
    undelivered = std::move(all);
  }

  DeviceState& state_;
  const CatchUpRules& rules_;
  CatchUpObserver& observer_;
  Mailbox mailbox_;
  std::vector<Pending> pending_;
  std::vector<MessageRecord> new_records_;
};

}  // namespace

Mailbox catch_up(DeviceState& state, std::span<const Source> sources, const CatchUpRules& rules,
                 CatchUpObserver& observer) {
  CatchUp work(state, rules, observer);
  for (const Source& source : sources) work.read(source);
  return work.finish();
}

void write_positions(const Mailbox& mailbox, std::span<const Source> sources, Source (*source_of)(Log&), bool claims,
                     DeviceState& state) {
  state.numbering = mailbox.numbering();
  state.passed = mailbox.passed();
  state.lists.clear();
  state.lists_expire_at = {};
  for (const Source& source : sources) {
    for (std::size_t lane = 0; lane < lane_count; ++lane)
      state.passed[lane] = std::max(state.passed[lane], source.log->marks().overflowed[lane]);
  }

  struct Place {
    Position since;
    std::optional<std::size_t> list;
  };
  std::unordered_map<const Log*, Place> places;
  const Log* log = nullptr;
  Place* place = nullptr;
  std::array<bool, lane_count> is_behind{};
  mailbox.for_each([&](LogEntry& entry, Seq seq, bool ever_sent) {
    if (entry.log != log) {
      log = entry.log;
      const auto [found, is_new] = places.try_emplace(log);
      place = &found->second;
      if (is_new) {
        const auto source = std::ranges::find(sources, log, &Source::log);
        place->since = source == sources.end() ? state.as_of : source->since.value_or(state.as_of);
      }
    }
    const Message& message = entry.message();
    const bool is_listed = message.position <= std::max(state.passed[entry.lane], place->since);
    if (claims) entry.log->add_claim(entry, is_listed ? &Claims::listed : &Claims::behind);
    if (!is_listed) {
      RAMEN_ASSERT(!ever_sent);
      is_behind[entry.lane] = true;
      return;
    }
    state.lists_expire_at = std::max(state.lists_expire_at, message.expires_at);
    if (!place->list) {
      const Source source = source_of(*entry.log);
      place->list = state.lists.size();
      state.lists.push_back({std::string(source.topic), source.address ? *source.address : DeviceName{"", ""}, {}});
    }
    state.lists[*place->list].items.push_back({message.position, seq, entry.lane, ever_sent, message.has_default_ttl});
  });
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    if (!is_behind[lane]) state.passed[lane] = state.as_of;
  }
}

}  // namespace ramen
