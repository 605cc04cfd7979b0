#include "gateway/store/redis/presence.hpp"

#include "gateway/base/random.hpp"
#include "gateway/store/redis/packing.hpp"
#include "gateway/store/shared/context.hpp"

namespace ramen {
namespace {

/// Each loop's name is due there when it lapses.
const std::string presence_agenda = "presence";

/// The topics that a name has users on. They are all due.
std::string presence_agenda_of(std::string_view name) {
  return fmt::format("{}:{}", presence_agenda, name);
}

}  // namespace

RedisPresence::RedisPresence(RedisContext& context, RedisStorage& storage)
    : context_(context),
      storage_(storage),
      lease_(std::clamp<Duration>(context.settings.redis_lease, PresenceBook::grace + std::chrono::seconds(1),
                                  std::chrono::seconds(10))),
      lifetime_(shared::log_lifetime(context.settings.limits, context.settings.redis_lease)) {
  take_new_name();
}

void RedisPresence::take_new_name() {
  name_ = fmt::format("{:016x}", random_number());
  named_at_ = instant_now();
  is_renewed_ = has_doubts_ = false;
  counts_.clear();
  unsent_.clear();
}

void RedisPresence::set(const PresenceChange& change) {
  const auto [count, is_first] = counts_.try_emplace(change.topic);
  change.is_online ? ++count->second : --count->second;
  unsent_[change.topic][change.user] = change.is_online;
  if (!has_started_) return;
  if (!is_renewed_) renew();
  if (is_first) {
    storage_.schedule_safely(
        presence_agenda_of(name_), {{Time(), change.topic}}, shared::Safety::replica_if_able,
        [this, name = name_](const Result<Nothing>& added) { has_doubts_ |= !added && name == name_; });
  }
  if (std::exchange(is_send_posted_, true)) return;
  context_.loop.post([this] {
    is_send_posted_ = false;
    send();
  });
}

/// A name that is new to the agenda a second time has been taken for dead, or Redis has lost it. One that has
/// been away may have gone back in time.
void RedisPresence::renew() {
  const auto on_reply = [this, name = name_,
                         is_first = !std::exchange(is_renewed_, true)](const Result<redis::Reply>& added) {
    if (name == name_ && (!added || (added->count() > 0 && !is_first))) has_doubts_ = true;
  };
  context_.call("schedule", context_.layout.key("agenda", presence_agenda), lifetime_, on_reply, "GT",
                packing::milliseconds_of(time_now() + lease_), name_);
}

/// A few calls at a time, so that a storm holds up no message. After a doubt, the rest waits for the new name.
void RedisPresence::send() {
  constexpr std::size_t most_calls = 64;
  while (!unsent_.empty() && calls_ < most_calls && !has_doubts_) {
    auto& [topic, users] = *unsent_.begin();
    send(topic, users);
    if (users.empty()) unsent_.erase(unsent_.begin());
  }
}

void RedisPresence::send(const std::string& topic, std::map<std::string, bool>& users) {
  constexpr std::size_t most_users = 128;
  const std::string key = context_.layout.key("presence", topic);
  redis::Command command = context_.function("set_presence", key, lifetime_).add(name_);
  for (std::size_t i = 0; i < most_users && !users.empty(); ++i, users.erase(users.begin()))
    command.add((users.begin()->second ? "+" : "-") + users.begin()->first);
  const auto on_reply = [this, topic, name = name_](const Result<redis::Reply>& changes) {
    if (changes) tell(topic, *changes);
    const auto count = counts_.find(topic);
    if (changes && name == name_ && count != counts_.end() && count->second == 0 && !unsent_.contains(topic)) {
      counts_.erase(count);
      storage_.schedule(presence_agenda_of(name), topic, never, shared::Storage::Move::anywhere);
    }
    on_written(name, static_cast<bool>(changes));
  };
  ++calls_;
  context_.client.call(key, std::move(command), on_reply, redis::Safety::replica_if_able);
}

void RedisPresence::on_written(const std::string& name, bool has_succeeded) {
  --calls_;
  if (!has_succeeded && name == name_) has_doubts_ = true;
  send();
}

void RedisPresence::tell(const std::string& topic, redis::Reply changes) {
  for (const redis::Reply change : changes)
    listener_->on_presence_changed({topic, std::string(change.text().substr(1)), change.text().starts_with('+')});
}

void RedisPresence::read(const PresenceQuery& query, Done<PresencePage> done) {
  const auto page_in = [limit = query.limit](redis::Reply reply) {
    PresencePage page{reply[0].count(), {}, reply[1].size() > limit};
    for (std::size_t i = 0; i < std::min(reply[1].size(), limit); ++i)
      page.users.emplace_back(reply[1][i].text().substr(1));
    return page;
  };
  context_.call("read_presence", context_.layout.key("presence", query.topic), {}, reading(std::move(done), page_in),
                query.after, query.limit + 1);
}

/// A new name also renews the keys, well before they would expire.
void RedisPresence::tick(Instant now, bool sweeps) {
  if (!beats_.is_due(now)) return;
  if (std::exchange(run_, storage_.run()) != storage_.run()) has_doubts_ = true;
  const bool is_idle = counts_.empty() && is_renewed_;
  if (!std::exchange(has_started_, true) || has_doubts_ || is_idle || now > named_at_ + lifetime_ / 4) {
    take_new_name();
    listener_->on_presence_lost();
  } else if (is_renewed_) {
    renew();
  }
  if (sweeps && !std::exchange(is_sweeping_, true)) sweep();
}

/// After Redis has been away every name has lapsed, so the living are first given time to say who they have.
void RedisPresence::sweep() {
  const auto finish = [this](bool has_succeeded) {
    is_sweeping_ = false;
    sweeps_from_ = has_succeeded ? std::min(sweeps_from_, instant_now() + PresenceBook::grace) : Instant::max();
  };
  if (instant_now() < sweeps_from_) {
    const std::string key = context_.layout.key("agenda", presence_agenda);
    return context_.client.call(key, redis::Command("EXISTS", key),
                                [finish](const Result<redis::Reply>& reply) { finish(static_cast<bool>(reply)); });
  }
  storage_.claim_due(presence_agenda, [this, finish](const Result<std::vector<std::string>>& names) {
    const Join join([finish](const std::optional<Error>& error) { finish(!error); });
    for (std::size_t i = 0; names && i < names->size(); ++i) end_name((*names)[i], join.step());
    join.finish(names);
  });
}

/// What a sweeper that died had claimed comes back within half a minute, and so does the name.
void RedisPresence::end_name(const std::string& name, const Done<Nothing>& done) {
  const std::string agenda = presence_agenda_of(name);
  storage_.claim_due(agenda, [this, name, agenda, done](const Result<std::vector<std::string>>& topics) {
    if (!topics) return done(topics.error());
    if (topics->empty()) {
      const std::string key = context_.layout.key("agenda", agenda);
      return context_.client.call(key, redis::Command("EXISTS", key), reading(done, [this, name](redis::Reply is_left) {
                                    storage_.settle_claim(presence_agenda, name, is_left.count() == 0);
                                    return Nothing();
                                  }));
    }
    const Join join = shared::join_for(
        [this, name, done](const Result<Nothing>& ended) { ended ? end_name(name, done) : done(ended); });
    for (const auto& topic : *topics) end_topic(name, topic, join.step());
    join.finish();
  });
}

void RedisPresence::end_topic(const std::string& name, const std::string& topic, const Done<Nothing>& done) {
  const auto on_reply = [this, name, topic, done](const Result<redis::Reply>& reply) {
    if (!reply) return done(reply.error());
    tell(topic, (*reply)[1]);
    if ((*reply)[0].count() > 0) return end_topic(name, topic, done);
    storage_.settle_claim(presence_agenda_of(name), topic, true);
    done(Nothing());
  };
  context_.call("end_presence", context_.layout.key("presence", topic), {}, on_reply, name);
}

}  // namespace ramen
