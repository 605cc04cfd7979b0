#include "gateway/app/worker.hpp"

namespace ramen {

void Worker::change_topics(const TopicChange& change, std::function<std::optional<Error>()> refusal,
                           Done<TopicSet> done) {
  const std::string& user = change.key.user;
  Worker& owner = gateway.worker_of(user);
  // The turn lasts until the answer has reached this loop, or answers could pile up on their way here.
  const Done<TopicSet> answer = [this, &owner, user, done](Result<TopicSet> topics) {
    owner.run_on(*this, [&owner, user, done, topics = std::move(topics)]() mutable {
      log::contain([&] { done(std::move(topics)); });
      owner.loop.post([&owner, user] { owner.topic_turns.finish(user); });
    });
  };
  const auto task = [&owner, change, answer, refusal = std::move(refusal)] {
    if (auto error = refusal()) return answer(std::move(*error));
    if (!log::contain([&] { owner.store->change_topics(change, answer); })) answer(internal_error());
  };
  run_on(owner, [this, &owner, user, task, done] {
    if (owner.topic_turns.add(user, task)) return;
    owner.run_on(*this, [done] {
      done(Error(Status::too_many, "too_many_changes", "too many of this user's changes of topics are waiting"));
    });
  });
}

}  // namespace ramen
