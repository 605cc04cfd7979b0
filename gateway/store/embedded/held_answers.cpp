#include "gateway/store/embedded/held_answers.hpp"

#include "gateway/base/log.hpp"

namespace ramen {

void SharedHolds::set(std::size_t shard, Holds holds) {
  const std::scoped_lock lock(mutex_);
  by_shard_[shard] = std::move(holds);
  holding_shards_ = static_cast<std::size_t>(std::ranges::count(by_shard_, false, &Holds::empty));
}

bool SharedHolds::concern(const Recipients& recipients) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(by_shard_,
                             [&](const Holds& holds) { return !holds.empty() && holds.concern(recipients); });
}

std::optional<Recipients> HeldAnswers::must_wait(std::span<const Publication> published) const {
  if (holds_.empty()) return std::nullopt;
  Recipients recipients;
  auto& [users, topics] = recipients;
  for (const Publication& each : published) {
    const auto topic = each.message->topic();
    if (!topic.empty() && (topics.empty() || topics.back() != topic)) topics.emplace_back(topic);
    if (each.users.size() != 1 || users.empty() || users.back() != each.users.front())
      users.insert(users.end(), each.users.begin(), each.users.end());
  }
  return holds_.concern(recipients) ? std::optional(std::move(recipients)) : std::nullopt;
}

void HeldAnswers::add(Recipients recipients, Time now, std::function<void()> answer) {
  held_.push_back({std::move(recipients), now, std::move(answer)});
}

void HeldAnswers::release(Time now) {
  for (auto held = held_.begin(); held != held_.end();) {
    if (std::chrono::abs(now - held->since) < longest_wait && holds_.concern(held->recipients)) {
      ++held;
      continue;
    }
    const auto answer = std::move(held->answer);
    held = held_.erase(held);
    log::contain(answer);
  }
}

}  // namespace ramen
