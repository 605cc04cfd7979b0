#include "gateway/store/redis/memory.hpp"

#include "core/delivery.hpp"
#include "core/shares.hpp"
#include "gateway/base/join.hpp"
#include "gateway/base/log.hpp"

namespace ramen {
namespace {

/// The value on the line `name:value` of an answer to `INFO`.
std::string_view info_field(std::string_view info, std::string_view name) {
  for (const auto line : split(info, '\n')) {
    if (line.starts_with(name) && line.substr(name.size()).starts_with(':'))
      return trimmed(line.substr(name.size() + 1));
  }
  return {};
}

}  // namespace

std::optional<Error> RedisMemory::refusal_of(Priority priority, std::size_t bytes, bool more_follows) {
  measure_if_stale();
  if (priority == Priority::high) return std::nullopt;
  // In this order, a write that another loop settles meanwhile is not missed.
  std::size_t more = for_each_primary(bytes) + writes_.under_way.used();
  more += writes_.done - done_before_;
  for (const auto& [used, all] : readings_) {
    const std::size_t most = stored_bytes_for(priority, all) - (more_follows ? all / 50 : 0);
    if (used + more > most) {
      return Error(Cause::store_full, "Redis would hold over {} bytes, the most at {} priority (its maxmemory)", most,
                   name_of(priority));
    }
  }
  return std::nullopt;
}

void RedisMemory::settle(Charge reserved) {
  writes_.done += reserved.amount();
  reserved.resize(0);
  measure_if_stale();
}

/// A message to a user was counted once, and Redis has it for each of the user's devices.
void RedisMemory::measure_if_stale() {
  const std::size_t unseen = (writes_.done - done_before_) * limits_.user_devices;
  if (std::ranges::any_of(readings_, [unseen](const Reading& each) { return unseen > each.most / 100; })) measure();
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
      if (const auto reading = info ? read(info->text()) : std::nullopt) readings->push_back(*reading);
      join.finish();
    });
  }
  join.finish();
}

std::optional<RedisMemory::Reading> RedisMemory::read(std::string_view info) {
  const auto number = [info](std::string_view name) { return parse_unsigned(info_field(info, name)).value_or(0); };
  const std::size_t most = number("maxmemory");
  if (most == 0) return std::nullopt;
  if (info_field(info, "maxmemory_policy") == "noeviction") {
    const std::size_t used = number("used_memory");
    return Reading{used - std::min(used, number("mem_not_counted_for_evict")), most};
  }
  if (warns_ && warned_of_.insert(client_.answering()).second) {
    log::warn("Redis at {} may evict keys, and so lose messages; set maxmemory-policy noeviction",
              client_.answering()->address.text());
  }
  return std::nullopt;
}

}  // namespace ramen
