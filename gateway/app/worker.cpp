#include "gateway/app/worker.hpp"

namespace ramen {

void Worker::change_topics(const TopicChange& change, Done<TopicSet> done, std::function<bool()> is_wanted) {
  const std::string& user = change.key.user;
  Worker& owner = gateway.worker_of(user);
  // The turn lasts until the answer has reached this loop, or answers could pile up on their way here.
  const Done<TopicSet> answer = [this, &owner, user, done](Result<TopicSet> topics) {
    owner.run_on(*this, [&owner, user, done, topics = std::move(topics)]() mutable {
      owner.loop.post([&owner, user] { owner.topic_turns.finish(user); });
      done(std::move(topics));
    });
  };
  const auto task = [&owner, change, answer, is_wanted = std::move(is_wanted)] {
    TopicChange made = change;
    if (is_wanted && !is_wanted()) made.kind = TopicChange::Kind::read;
    if (!log::contain([&] { owner.store->change_topics(made, answer); })) answer(internal_error());
  };
  run_on(owner, [this, &owner, user, task, done] {
    if (owner.topic_turns.add(user, task)) return;
    owner.run_on(*this, [done] {
      done(Error(Status::too_many, "too_many_changes", "too many of this user's changes of topics are waiting"));
    });
  });
}

}  // namespace ramen
