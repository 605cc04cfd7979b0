#include "gateway/services/triggers/call_schedule.hpp"

#include "core/assert.hpp"
#include "gateway/base/backoff.hpp"

namespace ramen {

CallSchedule::CallId CallSchedule::add(Time deadline, std::function<bool()> is_superseded) {
  ready_.push_back({++last_id_, deadline, std::move(is_superseded)});
  return last_id_;
}

std::optional<CallSchedule::Next> CallSchedule::next(Instant now, Time wall_time) {
  while (!backing_off_.empty() && backing_off_.begin()->first <= now)
    ready_.push_back(std::move(backing_off_.extract(backing_off_.begin()).mapped()));
  if (ready_.empty()) return std::nullopt;
  Entry& first = ready_.front();
  Next next{first.id, Next::Kind::start};
  if (first.failures > 0 && first.is_superseded()) {
    next.kind = Next::Kind::superseded;
  } else if (first.deadline <= wall_time) {
    next.kind = Next::Kind::expired;
  } else if (running_.size() < concurrency_ && now >= paused_until_) {
    running_.emplace(next.id, std::move(first));
  } else {
    return std::nullopt;
  }
  ready_.pop_front();
  return next;
}

bool CallSchedule::on_answer(CallId id, const HttpAnswer& answer, Instant now) {
  auto call = running_.extract(id);
  RAMEN_ASSERT(!call.empty());
  if (!answer.is_retryable()) return false;
  paused_until_ = std::max<Instant>(paused_until_, now + std::min(answer.retry_after, longest_pause));
  const Instant due = now + backoff(++call.mapped().failures);
  backing_off_.emplace(due, std::move(call.mapped()));
  return true;
}

}  // namespace ramen
