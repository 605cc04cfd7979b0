#include "core/states.hpp"

#include <numeric>

#include "core/encoding.hpp"

namespace ramen {
namespace encoding {

void layout(auto& io, Is<Withdrawal> auto& withdrawal) {
  io(withdrawal.id, withdrawal.seq);
}

void layout(auto& io, Is<Numbering> auto& numbering) {
  io(numbering.last_seq, numbering.lost_seq, numbering.lost_gap, numbering.gap, numbering.gap_seq,
     numbering.withdrawals, numbering.unsure_until);
}
void layout(auto& io, Is<CrashTimes::Span> auto& span) {
  io(span.from, span.until);
}
void layout(auto& io, Is<DeviceHead> auto& head) {
  io(head.device, head.app, head.created, head.passed, head.lists_expire_at, head.is_new, head.passed_over);
}
void layout(auto& io, Is<LogMarks::Departure> auto& departure) {
  io(departure.position, departure.lane, departure.record);
}
void layout(auto& io, Is<LogMarks> auto& marks) {
  io(marks.overflowed, marks.expired, marks.lost, marks.departures);
}
/// A member is its flags and how far it is from the last one: a byte or a few.
void layout(Writer& write, const UserState::Log& log) {
  write(log.address, log.marks, log.members.size());
  Position last = 0;
  for (const auto& member : log.members) {
    write((member.position - std::exchange(last, member.position)) << 6U | (member.waits ? 1U : 0U) |
          (member.is_replaced ? 2U : 0U) | (member.replaced_for.empty() ? 0U : 4U) | (member.is_withdrawn ? 8U : 0U) |
          (member.is_kept ? 16U : 0U) | (member.falls_back ? 32U : 0U));
    if (!member.replaced_for.empty()) write(member.replaced_for);
  }
}
void layout(Reader& read, UserState::Log& log) {
  read(log.address, log.marks);
  log.members.resize(read.length());
  Position position = 0;
  for (auto& member : log.members) {
    std::uint64_t packed = 0;
    read(packed);
    const auto has = [packed](unsigned flag) { return (packed & flag) != 0; };
    member = {position += packed >> 6U, has(1), has(2), {}, has(8), has(16), has(32)};
    if (has(4)) read(member.replaced_for);
  }
}
/// Each member is how far it is from the last one.
void layout(auto& io, Is<RetainedState> auto& retained) {
  io(retained.losses, retained.left_out, retained.left_out_until, retained.forgotten_at);
  std::vector<Position> steps(retained.members.size());
  std::adjacent_difference(retained.members.begin(), retained.members.end(), steps.begin());
  io(steps);
  if constexpr (std::remove_reference_t<decltype(io)>::reads)
    std::partial_sum(steps.begin(), steps.end(), std::back_inserter(retained.members));
}

void layout(auto& io, Is<UserState> auto& user) {
  io(user.as_of, user.waiting_gap_until, user.logs, user.grants, user.kept_gap_until, user.retained);
}

/// An item is its flags, and how far its position and any number are from the last ones: about three bytes.
void layout(Writer& write, const DeviceState::List& list) {
  write(list.topic, list.address, list.items.size());
  Position position = 0;
  Seq seq = 0;
  for (const auto& item : list.items) {
    write(item.lane | (item.ever_sent ? 4U : 0U) | (item.has_default_ttl ? 8U : 0U) | (item.seq != 0 ? 16U : 0U),
          item.position - std::exchange(position, item.position));
    if (item.seq != 0) write(item.seq - std::exchange(seq, item.seq));
  }
}

void layout(Reader& read, DeviceState::List& list) {
  read(list.topic, list.address);
  list.items.resize(read.length());
  Position position = 0;
  Seq seq = 0;
  for (auto& item : list.items) {
    unsigned flags = 0;
    read(flags, item.position);
    item = {position += item.position, 0, static_cast<std::uint8_t>(flags & 3U), (flags & 4U) != 0, (flags & 8U) != 0};
    if (item.lane >= lane_count) throw Damaged();
    if ((flags & 16U) == 0) continue;
    read(item.seq);
    item.seq = seq += item.seq;
  }
}

/// It starts as a `DeviceHead` does.
void layout(auto& io, Is<DeviceState> auto& state) {
  auto& profile = state.profile;
  io(profile.name, state.created, state.passed, state.lists_expire_at, state.is_new, state.passed_over);
  io(state.as_of, state.numbering, state.epoch, state.generation, state.online, profile.topics, state.since,
     state.lists);
  io(profile.context, profile.ephemeral, profile.last_used, profile.last_seen, profile.last_ack, profile.round_trip,
     profile.undelivered, profile.granted, profile.hidden, profile.disconnected_at, profile.crashes.spans);
  if constexpr (std::remove_reference_t<decltype(io)>::reads) {
    if (state.since.size() != profile.topics.list().size()) throw Damaged();
  }
}

}  // namespace encoding

std::unordered_map<Position, bool> listed_of_user(const DeviceState& state) {
  std::unordered_map<Position, bool> listed;
  for (const auto& list : state.lists) {
    if (!list.topic.empty()) continue;
    for (const auto& item : list.items) listed.emplace(item.position, item.ever_sent);
  }
  return listed;
}

void void_numbers(DeviceState& state, std::uint64_t crashes) {
  state.numbering.last_seq += crashes * seq_block;
  state.numbering.gap_seq = 0;
  for (auto& withdrawal : state.numbering.withdrawals) withdrawal.seq = 0;
  for (auto& list : state.lists) {
    for (auto& item : list.items) item.seq = 0;
  }
}

void note_vanished(DeviceState& state, Time now) {
  state.online = false;
  state.profile.crashes.add({state.profile.last_used, now});
  state.profile.last_used = state.profile.disconnected_at = state.numbering.unsure_until = now;
}

void reset_state(DeviceState& state, std::uint64_t salt) {
  state.numbering.gap = Gap::reset;
  state.numbering.lost_seq = 0;
  state.epoch = scrambled(state.epoch ^ salt);
}

/// SplitMix64's finalizer.
std::uint64_t scrambled(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xBF58476D1CE4E5B9U;
  value = (value ^ (value >> 27U)) * 0x94D049BB133111EBU;
  return value ^ (value >> 31U);
}

std::string encode_state(const DeviceState& state) {
  return encoding::encode(state);
}
std::string encode_state(const UserState& state) {
  return encoding::encode(state);
}
std::string encode_state(const LogMarks& marks) {
  return encoding::encode(marks);
}

DeviceState decode_device(std::string_view bytes) {
  return encoding::decode<DeviceState>(bytes);
}
DeviceHead decode_head(std::string_view bytes) {
  return encoding::decode<DeviceHead>(bytes);
}
UserState decode_user(std::string_view bytes) {
  return encoding::decode<UserState>(bytes);
}
LogMarks decode_marks(std::string_view bytes) {
  return encoding::decode<LogMarks>(bytes);
}

}  // namespace ramen
