#include <algorithm>

#include "core/prefetch_mail.hpp"
#include "gateway/store/shared/live_logs.hpp"

// Notices of different logs may come by different ways. Whatever was accepted before an entry has a lower position, and
// has come by the end of any flush that began after that entry came. So entries wait for such a flush, and go in the
// order of their positions.
namespace ramen::shared {

void LiveLogs::add(Live& live, std::shared_ptr<const Message> message, bool is_withdrawn) {
  live.heard_ = message->position;
  pending_.push_back({live.heard_, live.self_.lock(), std::move(message), rounds_started_, {}, is_withdrawn});
  request_turn();
}

void LiveLogs::add_place(Live& live, Position position) {
  pending_.push_back({live.heard_ = position, live.self_.lock(), nullptr, rounds_started_});
}

/// It goes behind what has been heard, since the summary may end some of that.
void LiveLogs::add_missed(Live& live, const UserState& saved) {
  pending_.push_back(
      {live.heard_, live.self_.lock(), nullptr, rounds_started_, std::make_shared<const UserState>(saved)});
  has_read_entries_ = true;
}

void LiveLogs::settle(std::function<void()> done) {
  settling_.push_back({rounds_started_, std::nullopt, std::move(done)});
  request_turn();
}

void LiveLogs::request_turn() {
  if (!std::exchange(is_turn_requested_, true)) context_.host.post([this] { turn(); });
}

void LiveLogs::turn() {
  // A log that is not heard may have an earlier entry than any. But one failed primary must not stop all the others.
  constexpr auto longest_wait = std::chrono::seconds(3);
  is_turn_requested_ = false;
  if (stale_ > 0 && context_.host.instant() < stale_since_ + longest_wait) return;

  const auto is_flushed = [this](const Pending& each) { return each.round < rounds_ended_; };
  if (!has_read_entries_ && context_.storage.is_one_stream()) {
    deliver(pending_.size());
  } else {
    std::ranges::sort(pending_, {},
                      [](const Pending& each) { return std::pair(each.position, each.missed != nullptr); });
    deliver(static_cast<std::size_t>(std::ranges::find_if_not(pending_, is_flushed) - pending_.begin()));
  }
  has_read_entries_ = has_read_entries_ && !pending_.empty();
  answer_settled();

  if ((pending_.empty() && settling_.empty()) || rounds_started_ > rounds_ended_) return;
  context_.storage.flush_notices([this, round = ++rounds_started_] {
    rounds_ended_ = round;
    request_turn();
  });
}

void LiveLogs::deliver_missed(const Pending& pending, Time now) {
  const Live& live = *pending.live;
  context_.sharing.miss(live.name, *pending.missed, pending.position, now);
  callbacks_.on_missed(live.name, *pending.missed);
  for (std::size_t each = 0; live.work_ && each < live.work_->copies.size(); ++each) {
    if (const auto copy = live.work_->copies[each].lock()) copy->saved = *pending.missed;
  }
}

void LiveLogs::prefetch(std::span<const Pending> batch) {
  std::vector<std::string_view> users;
  for (const Pending& each : batch) {
    if (is_user_log(each.live->name)) users.push_back(subject_of(each.live->name));
  }
  context_.sharing.prefetch(users);
}

void LiveLogs::deliver(std::size_t count) {
  if (count == 0) return;
  const Time now = context_.host.now();
  Entries run;
  for (std::size_t i = 0; i < count; ++i) {
    if (i % prefetch_batch == 0) prefetch(std::span(pending_).subspan(i, std::min(prefetch_batch, count - i)));
    Live& live = *pending_[i].live;
    if (pending_[i].missed) deliver_missed(pending_[i], now);
    if (pending_[i].message) run.push_back(std::move(pending_[i].message));
    if (i + 1 < count && pending_[i + 1].live.get() == &live && !pending_[i + 1].missed && !pending_[i].is_withdrawn)
      continue;
    live.delivered = pending_[i].position;
    if (run.empty()) continue;
    for (std::size_t each = 0; live.work_ && each < live.work_->copies.size(); ++each) {
      if (const auto copy = live.work_->copies[each].lock())
        copy->entries.insert(copy->entries.end(), run.begin(), run.end());
    }
    context_.sharing.deliver(live.name, run, now);
    callbacks_.on_entries(live.name, run);
    if (pending_[i].is_withdrawn) {
      for (Device* device : context_.sharing.readers_of(live.name))
        context_.sharing.withdraw(*device, run.back()->id, now);
    }
    run.clear();
  }
  pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(count));
  context_.sharing.finish_delivering();
}

void LiveLogs::answer_settled() {
  for (Settling& each : settling_) {
    if (each.round < rounds_ended_ && !each.last) each.last = pending_.empty() ? 0 : pending_.back().position;
  }
  while (!settling_.empty()) {
    const auto& last = settling_.front().last;
    if (!last || (!pending_.empty() && pending_.front().position <= *last)) return;
    const auto done = std::move(settling_.front().done);
    settling_.pop_front();
    log::contain(done);
  }
}

}  // namespace ramen::shared
