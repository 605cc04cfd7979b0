#include "gateway/node/device_session.hpp"

#include "protocol/event_json.hpp"

namespace ramen {

void DeviceSession::open(const SessionRequest& request, Direction direction) {
  const DeviceKey& key = request.connect.key;
  await_start(request.admission.principal, key.user);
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
  const auto on_opened = [this, user = key.user,
                          has_token = request.admission.principal.role == Principal::Role::client,
                          wants_hello = request.connect.epoch.has_value()](const Result<Opened>& opened) {
    if (!opened) return refuse(opened.error());
    if (!has_changed_topics_) attend(user, opened->topics);
    const Hello hello{*opened, std::chrono::ceil<std::chrono::milliseconds>(context_.settings_.heartbeat),
                      has_token ? std::optional(time_now()) : std::nullopt};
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
  if (!context_.budget_.is_congested() && may_send()) return true;
  transport_.on_congested();
  return false;
}

void DeviceSession::check_frame_rate() const {
  const auto& [key, admission] = *sender_;
  // A subscriber that lasts only as long as its connection has a made-up name, and counts as its token's user.
  context_.throttles_.frame.check(admission, is_live_user(key.user) ? admission.principal.user : key.user);
}

void DeviceSession::run(const DeviceCommand& command) {
  using Answer = Result<CommandAnswer>;
  if (command.replay && command.kind != DeviceCommand::Kind::subscribe)
    throw invalid("replay", "replay goes with subscribe");
  if (command.kind == DeviceCommand::Kind::token) return renew_with(command.token);
  if (command.kind == DeviceCommand::Kind::publish) return publish(command.message);
  if (command.kind == DeviceCommand::Kind::ack) {
    return ack(command.seq, lifetime_.guard([this](const Result<std::size_t>& pending) {
      answer(pending ? Answer(CommandAnswer()) : pending.error());
    }));
  }
  const bool adds = command.kind == DeviceCommand::Kind::subscribe;
  if (adds) check_subscription(command.topic, context_.settings_.limits);
  if (adds) context_.presence_.check_heard(command.topic);
  TopicChange change{sender_->key, adds ? TopicChange::Kind::add : TopicChange::Kind::remove, command.topic};
  if (adds) change.principal.topics = sender_->admission.principal.topics;
  change.replay = command.replay;
  const auto veto = [account = sender_->admission.account, session = lifetime_.handle()] {
    return session.is_alive() ? account->refusal_of_more() : Error(Status::gone, "closed", "the stream has ended");
  };
  context_.users_.change_topics(change, veto, lifetime_.guard([this](Result<DeviceTopics> topics) {
    answer(topics ? Answer(std::move(*topics)) : topics.error());
  }));
}

void DeviceSession::publish(const std::string& message) {
  context_.health_.check_accepting();
  Publisher& publisher = context_.publisher_;
  publisher.publish(publisher.read(message, sender_->admission, sender_->key.user).publications,
                    lifetime_.guard([this](const Result<std::vector<MessageId>>& ids) {
                      answer(ids ? Result(CommandAnswer(Published{ids->front()})) : ids.error());
                    }));
}

void DeviceSession::on_topics_changed(const std::string& user, const DeviceTopics& topics) {
  has_changed_topics_ = true;
  attend(user, topics);
}

void DeviceSession::attend(const std::string& user, const DeviceTopics& topics) {
  if (is_internal(user)) return;
  std::vector<std::string> held = topics.own.list();
  held.insert(held.end(), topics.granted.topics.list().begin(), topics.granted.topics.list().end());
  attendance_.set(context_.presence_, user, held);
}

/// The store takes away what the token does not cover, and then calls `on_renewed`.
void DeviceSession::renew_with(const std::string& token) {
  context_.verify_renewal(token, sender_->key.user, lifetime_.guard([this](const Result<Principal>& verified) {
    if (!verified) return answer(verified.error());
    const DeviceKey& key = sender_->key;
    if (const auto error = error_of([&] { verified->require_device(key.name.device, key.name.app); }))
      return answer(*error);
    const auto renewed = [this, expires_at = verified->expires_at] {
      context_.stats_.count(UserAction::renew);
      answer(CommandAnswer(Renewed{expires_at}));
    };
    if (verified->role != Principal::Role::client) return renewed();
    context_.users_.renew(key, *verified, lifetime_.guard([this, renewed](const Result<DeviceTopics>& topics) {
      topics ? renewed() : answer(topics.error());
    }));
  }));
}

void DeviceSession::on_renewed(const Principal& token) {
  if (sender_) sender_->admission.principal = token;
  renew(token);
}

void DeviceSession::answer(const Result<CommandAnswer>& result) {
  transport_.on_answer(result);
  if (!result || !std::holds_alternative<std::monostate>(*result)) on_written();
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
  attendance_.end(context_.presence_);
  if (const auto feed = std::move(feed_)) feed->close(reason);
}

void DeviceSession::forget_device() {
  context_.store_.forget(sender_->key.user, sender_->key.id(), [](const auto&) {});
}

}  // namespace ramen
