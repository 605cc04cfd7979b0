#include "gateway/node/users.hpp"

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

void Users::change_topics(const TopicChange& change, Veto veto, Done<TopicSet> done) {
  all_.run_for(change.key.user, [&home = loop_, change, veto = std::move(veto), done = std::move(done)](Users& owner) {
    owner.queue_change(home, change, veto, done);
  });
}

void Users::queue_change(Loop& home, const TopicChange& change, const Veto& veto, const Done<TopicSet>& done) {
  // The turn lasts until the answer has reached `home`, or answers could pile up on their way there.
  const Done<TopicSet> answer = [this, &home, user = change.key.user, done](Result<TopicSet> topics) {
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
