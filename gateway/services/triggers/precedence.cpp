#include "gateway/services/triggers/precedence.hpp"

#include <algorithm>

namespace ramen {

void Precedence::expect(const std::string& event_id, const Rule& rule) {
  const auto [contest, is_new] = contests_.try_emplace(event_id);
  contest->second.expected[rule.name] = rule.priority;
  if (is_new) deadlines_.emplace_back(instant_now() + std::chrono::milliseconds(500), event_id);
}

void Precedence::release(const std::string& event_id, const Rule& rule) {
  const auto contest = contests_.find(event_id);
  if (contest == contests_.end()) return;
  contest->second.expected.erase(rule.name);
  let_through(contest->second);
}

bool Precedence::Contest::holds_back(Priority priority) const {
  return std::ranges::any_of(expected, [priority](const auto& rule) { return rule.second < priority; });
}

bool Precedence::must_wait(const std::string& event_id, Priority priority) const {
  const auto contest = contests_.find(event_id);
  return contest != contests_.end() && contest->second.holds_back(priority);
}

void Precedence::wait(const std::string& event_id, Priority priority, std::function<void()> then) {
  contests_.at(event_id).waiting.emplace(priority, std::move(then));
}

void Precedence::let_through(Contest& contest) {
  while (!contest.waiting.empty() && !contest.holds_back(contest.waiting.begin()->first)) {
    contest.waiting.extract(contest.waiting.begin()).mapped()();
  }
}

void Precedence::tick(Instant now) {
  for (; !deadlines_.empty() && deadlines_.front().first <= now; deadlines_.pop_front()) {
    auto contest = contests_.extract(deadlines_.front().second);
    contest.mapped().expected.clear();
    let_through(contest.mapped());
  }
}

}  // namespace ramen
