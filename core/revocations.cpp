#include "core/revocations.hpp"

#include "core/encoding.hpp"

namespace ramen {

void layout(auto& io, encoding::Is<Revocation> auto& revocation) {
  io(revocation.user, revocation.token, revocation.time, revocation.topic);
}

std::string Revocation::key() const {
  return encode_revocation({user, token, {}, topic});
}

std::string encode_revocation(const Revocation& revocation) {
  return encoding::encode(revocation);
}

Revocation decode_revocation(std::string_view bytes) {
  return encoding::decode<Revocation>(bytes);
}

void Revocations::check_room_for(const Revocation& revocation) const {
  const std::scoped_lock lock(mutex_);
  if (revocation.is_for_rooms() || times_.size() < most_ || times_.contains({revocation.user, revocation.token}))
    return;
  throw Error(Status::conflict, "too_many_revocations",
              "there are {} revocations, which is the most (--max-revocations)", most_);
}

void Revocations::add(std::span<const Revocation> revocations) {
  std::vector<std::uint64_t> users;
  for (const Revocation& each : revocations) {
    const std::scoped_lock lock(mutex_);
    if (!add_one(each) || !listener_) continue;
    // Under the lock, so that a thread which finds this one known also finds it counted.
    if (users.empty()) ++changes_;
    users.push_back(each.user);
  }
  if (!users.empty()) listener_(users);
}

/// Gives whether it is news. The caller holds the lock.
bool Revocations::add_one(const Revocation& revocation) {
  if (!revocation.is_for_rooms()) {
    Time& time = times_[{revocation.user, revocation.token}];
    return std::exchange(time, std::max(time, revocation.time)) < revocation.time;
  }
  if (for_rooms_by_user_.contains(&revocation)) return false;
  while (!for_rooms_.empty() &&
         (for_rooms_.size() >= most_ || for_rooms_.front().time + rooms_time < revocation.time)) {
    for_rooms_by_user_.erase(&for_rooms_.front());
    for_rooms_.pop_front();
  }
  for_rooms_by_user_.insert(&for_rooms_.emplace_back(revocation));
  return true;
}

std::vector<Revocation> Revocations::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Revocation> all;
  all.reserve(times_.size());
  for (const auto& [key, time] : times_) all.push_back({key.user, key.token, time});
  return all;
}

std::size_t Revocations::size() const {
  const std::scoped_lock lock(mutex_);
  return times_.size();
}

Time Revocations::time_of(Key key) const {
  const auto found = times_.find(key);
  return found == times_.end() ? Time() : found->second;
}

bool Revocations::refuses(const TokenIdentity& token) const {
  const std::scoped_lock lock(mutex_);
  return token.issued_at < time_of({token.user, 0}) || (token.id != 0 && times_.contains({token.user, token.id}));
}

bool Revocations::ends_stream(std::uint64_t user, Time admitted_at, std::string_view topic) const {
  const std::scoped_lock lock(mutex_);
  if (admitted_at < time_of({user, 0})) return true;
  if (topic.empty()) return false;
  const Revocation since{user, 0, admitted_at};
  for (auto next = for_rooms_by_user_.lower_bound(&since); next != for_rooms_by_user_.end(); ++next) {
    if ((*next)->user != user) break;
    if (admitted_at < (*next)->time && covers((*next)->topic, topic)) return true;
  }
  return false;
}

bool Revocations::is_current(Time checked_at, Time now) {
  return checked_at == never || std::chrono::abs(now - checked_at) < std::chrono::seconds(1);
}

void Revocations::finish_check(std::optional<Time> started_at) {
  // After so long, the store may have let go of some for rooms.
  if (started_at && *started_at - checked_at_.exchange(*started_at) > rooms_time && listener_) {
    ++changes_;
    listener_({});
  }
  if (check_listener_) check_listener_(started_at);
  std::unique_lock lock(mutex_);
  has_check_failed_ = !started_at;
  const auto waiters = std::exchange(waiters_, {});
  lock.unlock();
  for (const auto& waiter : waiters) waiter();
}

bool Revocations::after_next_check(std::function<void()> then) {
  const std::scoped_lock lock(mutex_);
  if (!has_check_failed_) waiters_.push_back(std::move(then));
  return !has_check_failed_;
}

}  // namespace ramen
