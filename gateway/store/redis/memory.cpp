#include "gateway/store/redis/memory.hpp"

#include "core/delivery.hpp"
#include "core/shares.hpp"
#include "core/store_errors.hpp"
#include "gateway/base/join.hpp"
#include "gateway/base/log.hpp"
#include "gateway/redis/info.hpp"

namespace ramen {
std::optional<Error> RedisMemory::refusal_of(Priority priority, std::size_t bytes, bool more_follows) {
  measure_if_stale();
  // In this order, a write that another loop settles meanwhile is not missed.
  std::size_t more = for_each_primary(bytes) + writes_.under_way;
  more += writes_.done - done_before_;
  for (const auto& [used, all] : readings_) {
    if (all == 0) continue;
    // A full Redis may refuse `SSUBSCRIBE`, and then no device could come to empty it.
    const std::size_t most = std::min(stored_bytes_for(priority, all), all - all / 25) - (more_follows ? all / 50 : 0);
    if (used + more > most) {
      return Error(Cause::store_full, "Redis would hold over {} bytes, the most at {} priority (its maxmemory)", most,
                   name_of(priority));
    }
  }
  return std::nullopt;
}

std::optional<Error> RedisMemory::refusal_of_subscriptions(std::size_t bytes) {
  if (const std::size_t most = user_share_of(all_bytes()); most > 0 && bytes > most)
    return subscriptions_pass_share(bytes, most, "Redis's maxmemory");
  for (const auto& [used, all] : readings_) {
    if (const std::size_t most = stored_bytes_for_subscriptions(bytes, all); all > 0 && used >= most)
      return Error(Cause::store_full,
                   "Redis holds over {} bytes, past which this user may not subscribe to more (its maxmemory)", most);
  }
  return std::nullopt;
}

std::size_t RedisMemory::start_write(std::size_t bytes) {
  const std::size_t counted = for_each_primary(bytes);
  writes_.under_way += counted;
  return counted;
}

void RedisMemory::finish_write(std::size_t counted, bool may_be_kept) {
  if (may_be_kept) writes_.done += counted;
  writes_.under_way -= counted;
  measure_if_stale();
}

std::size_t RedisMemory::used_bytes() const {
  std::size_t bytes = 0;
  for (const Reading& each : readings_) bytes += each.used;
  return bytes;
}

std::size_t RedisMemory::all_bytes() const {
  std::size_t bytes = 0;
  for (const Reading& each : readings_) bytes += each.most;
  return bytes;
}

bool RedisMemory::is_half_full() const {
  return std::ranges::any_of(readings_, [](const Reading& each) { return each.most > 0 && each.used > each.most / 2; });
}

void RedisMemory::measure_if_stale() {
  const std::size_t unseen = writes_.done - done_before_;
  if (std::ranges::any_of(readings_,
                          [unseen](const Reading& each) { return each.most > 0 && unseen > each.most / 100; }))
    measure();
}

void RedisMemory::tick(Instant now) {
  if (now >= next_measure_) measure();
}

void RedisMemory::measure() {
  if (std::exchange(is_measuring_, true)) return;
  const auto readings = std::make_shared<std::vector<Reading>>();
  const Join join([this, readings, done = writes_.done.load()](const auto&) {
    readings_ = std::move(*readings);
    done_before_ = done;
    is_measuring_ = false;
    next_measure_ = instant_now() + std::chrono::milliseconds(500);
    measure_if_stale();
  });
  for (const auto slot : client_.slot_of_each_primary()) {
    join.add();
    client_.call(slot, redis::Command("INFO", "memory"), [this, readings, join](const Result<redis::Reply>& info) {
      if (info) readings->push_back(read(info->text()));
      join.finish();
    });
  }
  join.finish();
}

RedisMemory::Reading RedisMemory::read(std::string_view info) {
  const auto number = [info](std::string_view name) {
    return parse_unsigned(redis::info_field(info, name)).value_or(0);
  };
  const std::size_t used = number("used_memory");
  const Reading reading{used - std::min(used, number("mem_not_counted_for_evict")), number("maxmemory")};
  const bool may_evict = reading.most > 0 && redis::info_field(info, "maxmemory_policy") != "noeviction";
  if (may_evict && warns_ && warned_of_.insert(client_.answering()).second) {
    log::warn("Redis at {} may evict keys, and so lose messages; set maxmemory-policy noeviction",
              client_.answering()->address.text());
  }
  return reading;
}

}  // namespace ramen
