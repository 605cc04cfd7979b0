#include "gateway/store/redis/health.hpp"

#include <set>

#include "core/store_errors.hpp"
#include "gateway/base/log.hpp"

namespace ramen {
namespace {

using namespace std::chrono_literals;
using redis::Command;
using redis::Reply;

constexpr auto longest_silence = 3s;

Error starting() {
  return {Cause::starting, "Redis has not answered yet"};
}

}  // namespace

RedisFindings::RedisFindings(std::size_t loops) : health_errors_(loops, starting()) {}

void RedisFindings::set_health_error(std::size_t loop, std::optional<Error> health_error) {
  const std::scoped_lock lock(mutex_);
  const bool ends_the_start = health_errors_[loop] && health_errors_[loop]->cause == Cause::starting && health_error &&
                              health_error->cause == Cause::store_unusable;
  if (health_error && !std::exchange(failing_, true) && !ends_the_start) {
    log::error("{}; publishes are refused until it recovers", health_error->message);
  }
  health_errors_[loop] = std::move(health_error);
  if (!first_health_error() && std::exchange(failing_, false)) log::info("the store has recovered");
}

std::optional<Error> RedisFindings::first_health_error() const {
  for (const auto& health_error : health_errors_) {
    if (health_error) return health_error;
  }
  return std::nullopt;
}

std::optional<Error> RedisFindings::health_error() const {
  const std::scoped_lock lock(mutex_);
  return first_health_error();
}

void RedisFindings::set_identity(std::string_view identity) {
  const std::scoped_lock lock(mutex_);
  identity_ = identity;
}

std::string RedisFindings::identity() const {
  const std::scoped_lock lock(mutex_);
  return identity_;
}

void RedisHealth::tick(Instant now) {
  if (now < next_check_ || std::exchange(checking_, true)) return;
  const Join join([this](const std::optional<Error>& error) { conclude(error); });
  check_format(join);
  check_primaries(join);
  const std::string key = context_.layout.loop(context_.loop_id);
  context_.client.call(key, Command("SET", key, "", "PX", "6000"), join.step());
  wakes_.send_echo(join.step());
  join.finish();
}

void RedisHealth::check_format(const Join& join) {
  const auto on_reply = [this, join](const Result<Reply>& stored) {
    if (stored) {
      const auto parts = split(stored->text(), ' ');
      wrong_format_.reset();
      if (parts.size() == 2 && parts[0] == RedisLayout::version) {
        findings_.set_identity(parts[1]);
      } else {
        wrong_format_ = Error(Cause::store_unusable,
                              "the keys under {} in Redis are of format {}, and this release reads format {}",
                              excerpt(context_.settings.redis_prefix), excerpt(parts[0]), RedisLayout::version);
      }
    }
    join.finish(stored);
  };
  join.add();
  context_.call("format", context_.layout.format(), on_reply,
                fmt::format("{} {}", RedisLayout::version, context_.loop_id));
}

void RedisHealth::check_primaries(const Join& join) {
  // With braces in the prefix, all keys are on one primary.
  constexpr std::size_t most_tries = 4096;
  std::set<const redis::Node*> probed;
  for (std::size_t i = 0; i < most_tries && probed.size() < std::max<std::size_t>(context_.client.primary_count(), 1);
       ++i) {
    const std::string key = context_.layout.probe(i);
    if (probed.insert(context_.client.primary_of(key)).second) context_.call("probe", key, join.step());
  }
}

void RedisHealth::conclude(std::optional<Error> error) {
  const Instant now = instant_now();
  checking_ = false;
  if (wrong_format_) error = wrong_format_;
  if (!error && now - wakes_.last_heard() > longest_silence) {
    if (now - started_ < longest_silence) return;
    error = store_unavailable("wake-ups do not come back through Redis's sharded pub/sub");
  }
  next_check_ = now + (error ? 200ms : 500ms);
  findings_.set_health_error(loop_, std::move(error));
}

}  // namespace ramen
