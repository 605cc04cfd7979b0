#include "gateway/transports/session.hpp"

#include "core/internal_users.hpp"
#include "gateway/base/log.hpp"
#include "protocol/event_json.hpp"

namespace ramen {

void Session::open(Worker& worker, const Admission& admission, Receiver& receiver, Done<Nothing> opened) {
  auto on_result = [this, opened = std::move(opened)](const Result<Nothing>& result) {
    open_ = static_cast<bool>(result);
    if (!result) log::debug("a stream was refused: {}", result.error().message);
    opened(result);
  };
  try {
    worker.gateway.check_accepting();
  } catch (const Error& error) {
    return on_result(error);
  }
  if (admission.refusal) return on_result(*admission.refusal);
  const DeviceKey& key = admission.request.key;
  if (log::enabled(log::Level::debug))
    log::debug("device {} of user {} connects at seq {}", key.id(), excerpt(key.user), admission.request.seq);
  if (!worker.settings.triggers.empty() && !is_internal(key.user)) {
    Event presence;
    presence.user = key.user;
    presence.device = key.name;
    presence.context = admission.request.context;
    worker.presences[this] = event_data(presence);
  }
  feed_ = worker.store->connect(admission.request, receiver, std::move(on_result));
}

void Session::close(Worker& worker, CloseReason reason) {
  worker.presences.erase(this);
  open_ = false;
  if (const auto feed = std::move(feed_)) feed->close(reason);
}

void Commands::execute(Worker& worker, const ws::Command& command, Done<std::optional<TopicSet>> done) {
  using Answer = Result<std::optional<TopicSet>>;
  if (command.kind == ws::Command::Kind::ack) {
    return worker.store->ack(key_, command.seq, [done = std::move(done)](const Result<std::size_t>& result) {
      done(result ? Answer(std::nullopt) : result.error());
    });
  }
  const bool adds = command.kind == ws::Command::Kind::subscribe;
  if (adds) {
    check_subscription(command.topic, worker.settings.limits);
    principal_.require_topic(command.topic);
  }
  const TopicChange change{key_, adds ? TopicChange::Kind::add : TopicChange::Kind::remove, command.topic};
  if (!is_wanted_) is_wanted_ = std::make_shared<bool>();
  const auto refusal = [account = account_, wanted = std::weak_ptr(is_wanted_)] {
    return wanted.expired() ? Error(Status::gone, "closed", "the stream has ended") : account->refusal_of_more();
  };
  worker.change_topics(change, refusal, [done = std::move(done)](Result<TopicSet> topics) {
    done(topics ? Answer(std::move(*topics)) : topics.error());
  });
}

}  // namespace ramen
