#include "gateway/store/redis/health.hpp"

#include <set>

#include "core/store_errors.hpp"
#include "gateway/base/log.hpp"
#include "gateway/store/shared/context.hpp"

namespace ramen {
namespace {

using namespace std::chrono_literals;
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
  if (health_error && health_error->cause != Cause::starting && !std::exchange(failing_, true) && !ends_the_start) {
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

RedisHealth::RedisHealth(RedisContext& context, RedisStorage& storage, RedisFindings& findings, std::size_t loop)
    : context_(context), storage_(storage), findings_(findings), loop_(loop), format_error_(starting()) {}

void RedisHealth::tick(Instant now) {
  if (now < next_check_ || std::exchange(checking_, true)) return;
  const auto on_reply = [this](const Result<Reply>& stored) {
    is_away_ = !stored;
    if (!stored && !has_read_format_) format_error_ = stored.error();
    if (!stored) return conclude(stored.error());
    on_format(stored->text());
    format_error_ ? conclude(format_error_) : check_primaries();
  };
  const Duration lifetime = format_lifetime(context_.settings);
  context_.call("format", context_.layout.format(), lifetime, on_reply,
                fmt::format("{} {}", RedisLayout::version, context_.loop_id));
}

void RedisHealth::on_format(std::string_view stored) {
  const auto parts = split(stored, ' ');
  has_read_format_ = true;
  format_error_.reset();
  if (parts.size() == 2 && parts[0] == RedisLayout::version) return findings_.set_identity(parts[1]);
  format_error_ = migrator_.on_format(parts);
  if (format_error_) return;
  format_error_ =
      Error(Cause::store_unusable, "the keys under {} in Redis are of format {}, and this release reads format {}",
            excerpt(context_.settings.redis_prefix), excerpt(parts[0]), RedisLayout::version);
}

void RedisHealth::check_primaries() {
  const Join join([this](const std::optional<Error>& error) { conclude(error); });
  for (const std::string& key : storage_.witness().key_of_each_primary()) context_.call("probe", key, {}, join.step());
  storage_.check_run(join.step());
  storage_.send_echo(join.step());
  join.finish();
}

void RedisHealth::conclude(std::optional<Error> error) {
  const Instant now = instant_now();
  checking_ = false;
  if (error) context_.expect_new_clock();
  if (!error && now - storage_.last_letter() > longest_silence) {
    if (now - started_ < longest_silence) return;
    error = store_unavailable("its notices do not come through Redis's sharded pub/sub");
    if (reconnects_.is_due(now)) storage_.channels().reconnect(*error);
  }
  if (!error && storage_.channels().is_cut_off()) error = store_unavailable("the connection for its notices is down");
  next_check_ = now + (error ? 200ms : 500ms);
  findings_.set_health_error(loop_, std::move(error));
}

}  // namespace ramen
