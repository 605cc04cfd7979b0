#include "gateway/node/users.hpp"

#include "gateway/base/clock.hpp"
#include "protocol/chat_json.hpp"
#include "protocol/token_key.hpp"

namespace ramen {

void Users::ack(const Ack& ack, Done<std::size_t> done) {
  const auto call = [ack](Users& owner, auto acked) { owner.store_.ack(ack, std::move(acked)); };
  all_.ask<std::size_t>(loop_, ack.key.user, call, std::move(done));
}

void Users::report(const std::string& user, const std::string& device_id, Done<UserReport> done) {
  const auto call = [user, device_id](Users& owner, auto reported) {
    owner.store_.report(user, device_id, std::move(reported));
  };
  all_.ask<UserReport>(loop_, user, call, std::move(done));
}

void Users::forget(const std::string& user, const std::string& device_id, Done<bool> done) {
  const auto call = [user, device_id](Users& owner, auto found) {
    owner.store_.forget(user, device_id, std::move(found));
  };
  all_.ask<bool>(loop_, user, call, std::move(done));
}

void Users::change_grants(const GrantChange& change, Done<TopicSet> done) {
  const auto call = [change](Users& owner, auto changed) { owner.store_.change_grants(change, std::move(changed)); };
  all_.ask<TopicSet>(loop_, change.user, call, [this, change, done = std::move(done)](Result<TopicSet> grants) {
    const bool takes_rooms = grants && change.kind == TopicChange::Kind::remove && overlap(change.topic, rooms_topic) &&
                             !grants->covers(change.topic);
    if (!takes_rooms) return done(std::move(grants));
    add_revocation({fingerprint_of(change.user), 0, time_now(), change.topic}, std::move(*grants), done);
  });
}

void Users::check_grant(const Principal& token, const std::string& topic, Done<Nothing> done) {
  change_grants({token.user}, [topic, topics = token.topics.value_or(TopicSet()),
                               done = std::move(done)](const Result<TopicSet>& grants) {
    if (!grants) return done(grants.error());
    done(grants->allows(topic) ? Result(Nothing()) : topic_forbidden(topic, topics));
  });
}

void Users::erase(const std::string& user, Done<Nothing> done) {
  const auto call = [user](Users& owner, auto erased) { owner.store_.erase(user, std::move(erased)); };
  all_.ask<Nothing>(loop_, user, call, [this, user, done = std::move(done)](const Result<Nothing>& erased) {
    // Even after an error, the grants may have gone.
    add_revocation<Nothing>({fingerprint_of(user), 0, time_now(), std::string(rooms_topic)}, {},
                            [erased, done](const Result<Nothing>& closed) { done(erased ? closed : erased); });
  });
}

void Users::revoke(const std::string& user, const std::optional<std::string>& jti, Done<Revocation> done) {
  const Revocation revocation{fingerprint_of(user), jti ? fingerprint_of(*jti) : 0, time_now()};
  revocations_.check_room_for(revocation);
  add_revocation(revocation, revocation, std::move(done));
}

void Users::renew(const DeviceKey& key, const Principal& token, Done<DeviceTopics> done) {
  TopicChange change{key, TopicChange::Kind::renew, {}};
  change.principal = token;
  change_topics(change, [] { return std::nullopt; }, std::move(done));
}

void Users::change_topics(const TopicChange& change, Veto veto, Done<DeviceTopics> done) {
  all_.run_for(change.key.user, [&home = loop_, change, veto = std::move(veto), done = std::move(done)](Users& owner) {
    owner.queue_change(home, change, veto, done);
  });
}

void Users::queue_change(Loop& home, const TopicChange& change, const Veto& veto, const Done<DeviceTopics>& done) {
  // The turn lasts until the answer has reached `home`, or answers could pile up on their way there.
  const Done<DeviceTopics> answer = [this, &home, user = change.key.user, done](Result<DeviceTopics> topics) {
    home.dispatch([this, user, done, topics = std::move(topics)]() mutable {
      log::contain([&] { done(std::move(topics)); });
      loop_.post([this, user] { changes_.finish(user); });
    });
  };
  const auto make_change = [this, change, veto, answer] {
    auto error = veto();
    if (!error) error = error_of([&] { store_.change_topics(change, answer); });
    if (error) loop_.post([answer, error] { answer(*error); });
  };
  if (changes_.add(change.key.user, make_change)) return;
  home.post([done] {
    done(Error(Status::too_many, "too_many_changes", "too many of this user's changes of topics are waiting"));
  });
}

}  // namespace ramen
