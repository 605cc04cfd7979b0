#include "gateway/node/device_session.hpp"

#include "protocol/event_json.hpp"

namespace ramen {

void DeviceSession::open(const SessionRequest& request, Direction direction) {
  const DeviceKey& key = request.connect.key;
  await_start(request.admission.principal);
  if (direction == Direction::two_way) sender_ = std::make_unique<Sender>(Sender{key, request.admission});
  auto refusal = error_of([this] { context_.health_.check_accepting(); });
  if (!refusal) refusal = request.refusal;
  if (refusal) return context_.loop_.post(lifetime_.guard([this, refusal] { refuse(*refusal); }));
  if (log::enabled(log::Level::debug))
    log::debug("device {} of user {} connects at seq {}", key.id(), excerpt(key.user), request.connect.seq);
  if (context_.keeps_presences_ && !is_internal(key.user)) {
    Event presence;
    presence.user = key.user;
    presence.device = key.name;
    presence.context = request.connect.context;
    context_.presences_[this] = event_data(presence);
  }
  const auto on_opened = [this, wants_hello = request.connect.epoch.has_value()](const Result<Opened>& opened) {
    if (!opened) return refuse(opened.error());
    const Hello hello{*opened, std::chrono::ceil<std::chrono::milliseconds>(context_.settings_.heartbeat)};
    start(wants_hello ? &hello : nullptr);
  };
  feed_ = context_.store_.connect(request.connect, *this, on_opened);
}

/// A refusal that will pass is told as a goodbye, because an error status ends an EventSource for good.
void DeviceSession::refuse(const Error& error) {
  log::debug("a stream was refused: {}", error.message);
  if (!error.is_retryable()) return transport_.on_refused(error);
  transport_.end(error.cause == Cause::shutting_down ? CloseReason::shutdown : CloseReason::overloaded);
}

bool DeviceSession::may_take() {
  if (!feed_ || !has_started()) return false;
  if (!context_.budget_.is_congested()) return true;
  transport_.on_congested();
  return false;
}

void DeviceSession::check_frame_rate() const {
  const auto& [key, admission] = *sender_;
  // A subscriber that lasts only as long as its connection has a made-up name, and counts as its token's user.
  context_.throttles_.frame.check(admission, is_live_user(key.user) ? admission.principal.user : key.user);
}

void DeviceSession::run(const DeviceCommand& command) {
  using Answer = Result<std::optional<TopicSet>>;
  if (command.kind == DeviceCommand::Kind::ack) {
    return ack(command.seq, lifetime_.guard([this](const Result<std::size_t>& pending) {
      answer(pending ? Answer(std::nullopt) : pending.error());
    }));
  }
  const bool adds = command.kind == DeviceCommand::Kind::subscribe;
  if (adds) check_may_subscribe(command.topic, sender_->admission.principal, context_.settings_.limits);
  const TopicChange change{sender_->key, adds ? TopicChange::Kind::add : TopicChange::Kind::remove, command.topic};
  const auto veto = [account = sender_->admission.account, session = lifetime_.handle()] {
    return session.is_alive() ? account->refusal_of_more() : Error(Status::gone, "closed", "the stream has ended");
  };
  context_.users_.change_topics(change, veto, lifetime_.guard([this](Result<TopicSet> topics) {
    answer(topics ? Answer(std::move(*topics)) : topics.error());
  }));
}

void DeviceSession::answer(const Result<std::optional<TopicSet>>& result) {
  transport_.on_answer(result);
  if (!result || *result) on_written();
}

void DeviceSession::answer_soon(const Error& error) {
  context_.loop_.post(lifetime_.guard([this, error] { answer(error); }));
}

void DeviceSession::ack(Seq seq, Done<std::size_t> done) {
  context_.store_.ack({sender_->key, seq}, std::move(done));
}

void DeviceSession::record_round_trip(Duration latest, Duration smoothed) {
  context_.stats_.round_trip.record(latest);
  if (feed_) feed_->set_round_trip(smoothed);
}

void DeviceSession::close(CloseReason reason) {
  lifetime_.cancel();
  context_.presences_.erase(this);
  if (const auto feed = std::move(feed_)) feed->close(reason);
}

void DeviceSession::forget_device() {
  context_.store_.forget(sender_->key.user, sender_->key.id(), [](const auto&) {});
}

}  // namespace ramen
