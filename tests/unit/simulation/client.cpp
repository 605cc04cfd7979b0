#include "client.hpp"

#include <fmt/ranges.h>

#include "volatiles.hpp"

namespace ramen::test::simulation {

/// Stands in for a transport. Like one, it takes only after it is told to, so a lost wake-up shows as a lost message.
class Client::Connection final : public Receiver {
 public:
  Connection(const Node& its_node, bool reading) : node(its_node), reading_(reading) {}

  void on_ready(bool /*urgent*/) override { ready = true; }
  bool is_reading() const override { return reading_; }
  void on_detached(CloseReason reason) override { ended = reason; }
  void on_renewed(const Principal& token) override { renewed = token.topics; }

  const Node& node;
  std::unique_ptr<Feed> feed;
  bool open = false;
  bool ready = true;
  bool cut = false;
  Moment taken_at = 0;
  Moment told_topics_at = 0;
  Moment volatile_at = 0;
  Token renewed;
  std::optional<CloseReason> ended;

 private:
  bool reading_;
};

Client::Client(World& world, UserModel& user, DeviceKey key)
    : world_(world),
      user_(user),
      key_(std::move(key)),
      name_(key_.user + "'s " + key_.name.device),
      uses_epochs_(world.dice.one_in(2)) {}

Client::~Client() = default;

bool Client::connected() const {
  return connection_ && !connection_->cut && !connection_->ended;
}

bool Client::caught_up() const {
  return connection_ && connection_->open && !connection_->ready && !connection_->ended;
}

bool Client::is_wrong(const std::string& epoch) const {
  if (epoch.empty()) return false;
  const auto present = known() ? epochs_.find(known()->era) : epochs_.end();
  return present == epochs_.end() || present->second != epoch;
}

void Client::check_epoch(Moment era, const std::string& epoch) {
  require(!epoch.empty(), "{} was given no epoch", name_);
  epochs_.try_emplace(era, epoch);
  for (const auto& [other_era, other] : epochs_) {
    require(other_era != era || other == epoch, "{}'s epoch changed without cause", name_);
    require(other_era == era || other != epoch, "{}'s epoch stayed, though its numbers lost their meaning", name_);
  }
}

void Client::connect_with_foreign_number(Node& node) {
  // Further from the last such number than all the crashes of a history can skip.
  handled_ = world_.moment() << 32U;
  world_.note("foreign number", "{}", name_);
  connect(node, std::nullopt);
}

void Client::connect_with_foreign_epoch(Node& node) {
  if (!uses_epochs_) return;
  epoch_ = "0123456789abcdef";
  world_.note("foreign epoch", "{}", name_);
  connect(node, std::nullopt);
}

void Client::connect(Node& node, std::optional<TopicSet> new_topics, const Token& token,
                     const std::optional<Replay>& replay) {
  using Number = UserModel::Number;
  cut();
  if (new_topics) new_topics = narrowed(*new_topics, token, grants()).own;
  const TopicSet held = narrowed(new_topics.value_or(topics()), token, grants()).own;
  if (token) world_.note("token", "{}", token->list());
  const bool is_reading = world_.dice.one_in(3);
  const bool takes_over = connection_ && !connection_->ended;
  world_.note(takes_over ? "takeover" : "connect", "{} at {}, epoch '{}', topics {}, reading {}", name_, handled_,
              epoch_, held.list(), is_reading);
  note_replay(replay);

  const bool wrong_epoch = is_wrong(epoch_);
  const Number number = user_.judge(key_.name.device, handled_);
  const bool is_first = !known() || !known()->has_connected;
  // The ack comes before what the device claims.
  user_.deliver();
  if (known()) mailbox()->close();
  if (known() && !wrong_epoch && number == Number::given) user_.ack(key_.name.device, handled_, knowledge_);
  const Moment at = world_.moment();
  user_.request({.kind = Routing::Request::Kind::connect,
                 .at = at,
                 .time = world_.now,
                 .device = key_.name.device,
                 .topics = held,
                 .token = token,
                 .counts_on_from = number == Number::given ? 0 : handled_,
                 .begins_era = !wrong_epoch && number != Number::given,
                 .replay = replay,
                 .replayed = new_topics.value_or(TopicSet())});
  EagerMailbox& box = *mailbox();
  const bool is_reset = wrong_epoch || number == Number::foreign;
  if (is_reset) {
    box.void_numbers();
    box.owe_reset(false);
  } else if (number == Number::doubtful) {
    box.allow_gap(Gap::reset);
  }
  if ((is_first || handled_ == 0) && user_.routing().has_waiting_overflowed(world_.now)) box.allow_gap(Gap::overflow);
  if (is_first && user_.routing().has_overflowed()) box.allow_gap(Gap::overflow);
  box.open(at, is_reading);
  // Without an epoch, nothing can tell an earlier mailbox's ack from this one's.
  if (std::exchange(last_era_, known()->era) != known()->era)
    std::erase_if(acks_in_flight_, [](const Ack& ack) { return ack.epoch.empty(); });

  ConnectRequest request;
  request.key = key_;
  request.seq = handled_;
  request.topics = new_topics;
  request.allowed = token;
  request.replay = replay;
  if (uses_epochs_) request.epoch = epoch_;
  auto next = std::make_unique<Connection>(node, is_reading);
  next->told_topics_at = next->volatile_at = at;
  const auto on_opened = [this, &connection = *next, held, granted = grants(), is_reset, era = known()->era,
                          changed_at = known()->changed_at](const Result<Opened>& opened) {
    const bool is_saved = changed_at < connection.node.committed_until(key_.user);
    require((opened && is_saved) || connection.node.has_failed(), "{} was refused, or opened too soon", name_);
    if (!opened) {
      connection.cut = true;
      return;
    }
    require(are_topics(opened->topics, held, granted), "{} was opened with other topics", name_);
    connection.open = true;
    if (is_reset) mailbox()->owe_reset(!connection.node.has_failed());
    if (!uses_epochs_) return;
    world_.note("hello", "{}, epoch '{}'", name_, opened->epoch);
    check_epoch(era, opened->epoch);
    if (!connection.cut) hello_in_flight_ = opened->epoch;
  };
  next->feed = node.store_of(key_.user).connect(request, *next, on_opened);
  require(!takes_over || connection_->ended == CloseReason::replaced, "{} has two connections", name_);
  // The loser may not have heard yet, and goes on taking.
  require(!connection_ || !connection_->open || !connection_->feed->take(world_.now),
          "{}'s old connection still holds it", name_);
  connection_ = std::move(next);
}

void Client::change_topics(Node& node, TopicChange::Kind kind, const std::string& topic,
                           const std::optional<Replay>& replay) {
  const bool adds = kind == TopicChange::Kind::add;
  if (!adds && !known()) return;
  world_.note(adds ? "subscribe" : "unsubscribe", "{}, {}", name_, topic);
  note_replay(replay);
  TopicSet held = topics();
  if (adds) {
    held.add(topic);
  } else {
    held.remove(topic);
  }
  user_.request({.kind = Routing::Request::Kind::change_topics,
                 .at = world_.moment(),
                 .time = world_.now,
                 .device = key_.name.device,
                 .topics = held,
                 .replay = replay,
                 .replayed = TopicSet({topic})});
  const auto check = [this, &node, held, granted = grants(),
                      changed_at = known()->changed_at](const Result<DeviceTopics>& answer) {
    if (!answer && node.has_failed()) return;
    require(answer && are_topics(*answer, held, granted), "{} was told of other topics than it asked for", name_);
    require(changed_at < node.committed_until(key_.user), "{} was answered before the commit", name_);
  };
  TopicChange change{key_, kind, topic};
  change.replay = replay;
  node.store_of(key_.user).change_topics(change, check);
}

void Client::note_replay(const std::optional<Replay>& replay) {
  if (!replay) return;
  if (!replay->after) return world_.note("from start", "{}", name_);
  world_.note(replay->after->time() ? "from id" : "from foreign id", "m{}", replay->after->low);
}

/// A new token is not saved at once, but the model knows only requests that are. So one that changes nothing follows.
void Client::renew(Node& node, const TopicSet& token) {
  if (!connection_ || connection_->ended) return;
  world_.note("renew", "{}, {}", name_, token.list());
  user_.request(
      {Routing::Request::Kind::change_topics, world_.moment(), world_.now, key_.name.device, topics(), token});
  TopicChange change{key_, TopicChange::Kind::renew, ""};
  change.principal.topics = token;
  connection_->renewed.reset();
  node.store_of(key_.user).change_topics(change, [this, held = topics(), granted = grants()](const auto& answer) {
    require(answer && are_topics(*answer, held, granted), "{} has other topics under its new token", name_);
  });
  require(connection_->renewed == token, "{}'s stream was not given its new token", name_);
  node.store_of(key_.user).change_grants({key_.user, TopicChange::Kind::remove, "unused"}, [](const auto&) {});
}

void Client::handle(std::size_t most) {
  if (const auto hello = std::exchange(hello_in_flight_, std::nullopt); hello && *hello != epoch_) {
    epoch_ = *hello;
    handled_ = 0;
  }
  for (; most > 0 && !in_flight_.empty(); --most, in_flight_.pop_front()) {
    handled_ = in_flight_.front().seq;
    world_.note("handle", "{}, {}", name_, handled_);
    knowledge_.add(in_flight_.front());
  }
}

void Client::send_ack() {
  if (handled_ != 0) acks_in_flight_.push_back({key_, handled_, epoch_});
}

void Client::restart_at_zero() {
  cut();
  world_.note("restart at 0", "{}", name_);
  handled_ = 0;
}

void Client::cut() {
  if (!in_flight_.empty()) world_.note("cut", "{} loses {}", name_, in_flight_.size());
  in_flight_.clear();
  hello_in_flight_.reset();
  if (connection_) connection_->cut = true;
}

std::optional<Ack> Client::take_ack() {
  if (acks_in_flight_.empty()) return std::nullopt;
  std::swap(acks_in_flight_[world_.dice.below(acks_in_flight_.size())], acks_in_flight_.back());
  Ack ack = std::move(acks_in_flight_.back());
  acks_in_flight_.pop_back();
  return ack;
}

void Client::deliver_ack(Node& node) {
  const auto ack = take_ack();
  if (!ack) return;
  world_.note(!connection_ ? "offline ack" : (ack->seq == handled_ ? "ack" : "late ack"), "{}, {}", name_, ack->seq);
  user_.deliver();
  struct Answer {
    std::optional<Result<std::size_t>> pending;
    std::function<void(const Result<std::size_t>&)> check;
  };
  const auto answer = std::make_shared<Answer>();
  node.store_of(key_.user).ack(*ack, [answer](const Result<std::size_t>& pending) {
    answer->check ? answer->check(pending) : void(answer->pending = pending);
  });
  node.store_of(key_.user).answer_deferred();

  const auto number = user_.judge(key_.name.device, ack->seq);
  const bool must_refuse = is_wrong(ack->epoch) || number == UserModel::Number::foreign;
  if (answer->pending && !*answer->pending) {
    world_.note("refused ack", "{}", name_);
    require(
        answer->pending->error().status == Status::conflict && (must_refuse || number == UserModel::Number::doubtful),
        "{} was refused its ack of {}", name_, ack->seq);
    return;
  }
  require(!must_refuse, "{}'s ack of {} was accepted, though it is not this mailbox's", name_, ack->seq);
  user_.ack(key_.name.device, ack->seq, knowledge_);
  const Likelihood is_stored =
      user_.has_unstored_ack(key_.name.device, node.committed_until(key_.user), node.confirmed_until());
  require(admits(is_stored, !answer->pending), "{}'s ack was answered too soon, or not at once", name_);
  const EagerMailbox::Count count = mailbox()->count(user_.routing());
  if (answer->pending) return count.check(**answer->pending, name_);
  answer->check = [this, &node, count, at = world_.moment()](const Result<std::size_t>& pending) {
    world_.note("stored ack", "{}", name_);
    require(pending && (at < node.committed_until(key_.user) || node.has_failed()),
            "{}'s ack was refused, or answered before the commit", name_);
    count.check(*pending, name_);
  };
}

void Client::lose_ack() {
  if (const auto ack = take_ack()) world_.note("lost ack", "{}, {}", name_, ack->seq);
}

void Client::write(std::size_t most) {
  if (!connection_ || !connection_->open || connection_->ended) return;
  for (; connection_->ready && most > 0; --most) {
    connection_->ready = false;
    const auto delivery = connection_->feed->take(world_.now);
    connection_->taken_at = world_.moment();
    if (!delivery) break;
    connection_->ready = true;
    if (delivery->new_topics) {
      send_topics(delivery->new_topics->topics_apart());
      continue;
    }
    if (delivery->message && delivery->message->is_volatile) {
      send_volatile(*delivery);
      continue;
    }
    const Sent sent = mailbox()->send(*delivery, context());
    if (!connection_->cut) in_flight_.push_back(sent);
  }
  // Until then, it may be waiting for a payload, or for numbers to give.
  if (caught_up() && connection_->node.is_idle() &&
      connection_->node.has_retried_since(key_.user, connection_->taken_at)) {
    mailbox()->check_drained(context());
    require(known()->regranted_at < connection_->told_topics_at, "{} was not told of its new topics", name_);
  }
}

/// It must wait for all that is stored.
void Client::send_volatile(const Delivery& delivery) {
  world_.note("send volatile", "to {}", name_);
  check_volatile(delivery, key_.user, connection_->volatile_at);
  mailbox()->check_drained(context());
}

void Client::send_topics(const DeviceTopics& said) {
  world_.note("send topics", "to {}", name_);
  require(known()->regranted_at > std::exchange(connection_->told_topics_at, world_.moment()),
          "{} was sent its topics without cause", name_);
  require(are_topics(said, topics(), grants()), "{} was sent other topics than it has", name_);
}

void Client::disconnect() {
  if (!connection_) return;
  world_.note("disconnect", "{}", name_);
  if (!connection_->ended) mailbox()->close();
  connection_.reset();
}

void Client::on_node_end() {
  connection_.reset();
}

}  // namespace ramen::test::simulation
