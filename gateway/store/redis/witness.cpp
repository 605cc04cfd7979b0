#include "gateway/store/redis/witness.hpp"

#include "gateway/base/log.hpp"
#include "gateway/store/shared/context.hpp"

namespace ramen {

using redis::Reply;
using redis::Safety;

/// Every loop comes to the same key for a primary.
const std::string* RedisWitness::key_on(const redis::Node* primary) {
  constexpr std::size_t most_tries = 16384;
  redis::Client& client = context_.client;
  if (std::exchange(routing_version_, client.routing_version()) != client.routing_version()) {
    context_.expect_new_clock();
    keys_.clear();
    for (std::size_t i = 0; i < most_tries && keys_.size() < std::max<std::size_t>(client.primary_count(), 1); ++i) {
      std::string key = context_.layout.key("witness", std::to_string(i));
      if (keys_.try_emplace(client.primary_of(key), key).second) counts_.try_emplace(std::move(key));
    }
  }
  const auto found = keys_.find(primary);
  return found == keys_.end() ? nullptr : &found->second;
}

std::vector<std::string> RedisWitness::key_of_each_primary() {
  key_on(nullptr);
  std::vector<std::string> keys;
  keys.reserve(keys_.size());
  for (const auto& [primary, key] : keys_) keys.push_back(key);
  return keys;
}

/// It is counted at the end of the turn, behind the writes on their connection.
void RedisWitness::count_write(std::string_view key, Safety safety) {
  const std::string* own = key_on(context_.client.primary_of(key));
  if (!own || std::exchange(counts_[*own].is_posted[static_cast<std::size_t>(safety)], true)) return;
  context_.loop.post([this, witness = *own, safety] {
    counts_[witness].is_posted[static_cast<std::size_t>(safety)] = false;
    ask(witness, 1, safety, [this](const auto&) {
      if (lost_run_ >= run_) check([](const auto&) {});
    });
  });
}

/// What other loops have written is believed only once a replica has it, or every failover would look like a loss.
void RedisWitness::ask(const std::string& key, std::uint64_t step, Safety safety, const Done<Nothing>& done) {
  Counts& counts = counts_[key];
  const auto on_reply = [this, &counts, key, step, safety, before = counts, run = run_,
                         done](const Result<Reply>& reply) {
    counts.is_failing = !reply;
    if (!reply) {
      context_.expect_new_clock();
      return done(reply.error());
    }
    const std::uint64_t all = (*reply)[0].count();
    const std::uint64_t own = (*reply)[1].count();
    context_.saw_position((*reply)[2].count());
    if (before.losses != counts.losses) return done(Nothing());
    if (all < before.all || own < before.own) {
      log::warn("Redis at {} has lost writes that it had confirmed", context_.client.answering()->address.text());
      lost_run_ = std::max(lost_run_, before.run);
      counts.all = counts.own = 0;
      ++counts.losses;
    }
    counts.run = std::max(counts.run, run);
    if (safety == Safety::replica || step > 0) counts.own = std::max(counts.own, own + step);
    if (safety != Safety::primary && context_.client.is_confirmed()) counts.all = std::max(counts.all, all + step);
    if (safety == Safety::primary && step == 0 && all > counts.all && !std::exchange(counts.is_confirming, true))
      ask(key, 0, Safety::replica, [&counts](const auto&) { counts.is_confirming = false; });
    done(Nothing());
  };
  const Duration lifetime = shared::log_lifetime(context_.settings.limits, context_.settings.redis_lease);
  context_.client.call(key, std::move(context_.function("witness", key, lifetime).add(context_.loop_id, step)),
                       on_reply, safety);
}

void RedisWitness::check(Done<Nothing> done) {
  next_checks_.push_back(std::move(done));
  if (!std::exchange(is_checking_, true)) context_.loop.post([this] { start_check(); });
}

void RedisWitness::report_loss(Done<Nothing> done) {
  lost_run_ = run_;
  check(std::move(done));
}

void RedisWitness::start_check() {
  const Done<Nothing> finish = [this, checks = std::exchange(next_checks_, {})](const Result<Nothing>& checked) {
    for (const auto& each : checks) log::contain([&] { each(checked); });
    is_checking_ = !next_checks_.empty();
    if (is_checking_) start_check();
  };
  const Join join([this, finish](const std::optional<Error>& error) { error ? finish(*error) : read_run(finish); });
  key_on(nullptr);
  for (const auto& [key, counts] : counts_) ask(key, 0, Safety::primary, join.step());
  join.finish();
}

void RedisWitness::read_run(const Done<Nothing>& done) {
  const auto on_reply = [this, done](const Result<Reply>& reply) {
    if (!reply) return done(reply.error());
    context_.saw_position((*reply)[1].count());
    const std::uint64_t before = std::exchange(run_, std::max(run_, (*reply)[0].count()));
    for (auto& [key, counts] : counts_) counts.run = counts.run == 0 ? run_ : counts.run;
    if (before != 0 && run_ > before) {
      log::warn("the store has lost data, so every device gets a gap");
      on_new_run_();
    }
    done(Nothing());
  };
  context_.call("run", context_.layout.key("run"),
                shared::log_lifetime(context_.settings.limits, context_.settings.redis_lease), on_reply,
                packing::pack(run_, lost_run_));
}

void RedisWitness::spread_clock(std::function<void()> done) {
  const Join join([done = std::move(done)](const auto&) { done(); });
  for (const std::string& key : key_of_each_primary()) {
    Counts& counts = counts_[key];
    if (counts.is_failing) continue;
    join.add();
    context_.call("clock", key, {}, [&counts, join](const Result<Reply>& reply) {
      counts.is_failing = !reply;
      join.finish();
    });
  }
  context_.loop.post([join] { join.finish(); });
}

void RedisWitness::leave() {
  for (const auto& [key, counts] : counts_)
    context_.client.call(key, redis::Command("HDEL", key, context_.loop_id), {});
  for (auto& [key, counts] : counts_) {
    counts.own = 0;
    ++counts.losses;
  }
}

}  // namespace ramen
