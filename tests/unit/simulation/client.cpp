#include "client.hpp"

#include <fmt/ranges.h>

namespace ramen::test::simulation {

/// Stands in for a transport. Like one, it takes only after it is told to, so a lost wake-up shows as a lost message.
class Client::Connection final : public Receiver {
 public:
  Connection(const Node& its_node, bool reading) : node(its_node), reading_(reading) {}

  void on_ready(bool /*urgent*/) override { ready = true; }
  bool is_reading() const override { return reading_; }
  void on_detached(CloseReason reason) override { ended = reason; }

  const Node& node;
  std::unique_ptr<Feed> feed;
  bool open = false;
  bool ready = true;
  bool cut = false;
  Moment taken_at = 0;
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

void Client::connect(Node& node, const std::optional<TopicSet>& new_topics) {
  using Number = UserModel::Number;
  cut();
  const TopicSet held = new_topics.value_or(topics());
  const bool is_reading = world_.dice.one_in(3);
  const bool takes_over = connection_ && !connection_->ended;
  world_.note(takes_over ? "takeover" : "connect", "{} at {}, epoch '{}', topics {}, reading {}", name_, handled_,
              epoch_, held.list(), is_reading);

  const bool wrong_epoch = is_wrong(epoch_);
  const Number number = user_.judge(key_.name.device, handled_);
  const bool is_first = !known() || !known()->has_connected;
  // The ack comes before what the device claims.
  user_.deliver();
  if (known()) mailbox()->close();
  if (known() && !wrong_epoch && number == Number::given) mailbox()->ack(handled_, knowledge_);
  user_.request({Routing::Request::Kind::connect, world_.moment(), world_.now, key_.name.device, held,
                 number == Number::given ? 0 : handled_, !wrong_epoch && number != Number::given});
  EagerMailbox& box = *mailbox();
  const bool is_reset = wrong_epoch || number == Number::foreign;
  if (is_reset) {
    box.void_numbers();
    box.owe_reset(false);
  } else if (number == Number::doubtful) {
    box.allow_gap(Gap::reset);
  }
  if ((is_first || handled_ == 0) && user_.routing().has_waiting_overflowed(world_.now)) box.allow_gap(Gap::overflow);
  box.open(is_reading);
  // Without an epoch, nothing can tell an earlier mailbox's ack from this one's.
  if (std::exchange(last_era_, known()->era) != known()->era)
    std::erase_if(acks_in_flight_, [](const Ack& ack) { return ack.epoch.empty(); });

  ConnectRequest request;
  request.key = key_;
  request.seq = handled_;
  request.topics = new_topics;
  if (uses_epochs_) request.epoch = epoch_;
  auto next = std::make_unique<Connection>(node, is_reading);
  const auto on_opened = [this, &connection = *next, held, is_reset, era = known()->era,
                          changed_at = known()->changed_at](const Result<Opened>& opened) {
    const bool is_saved = changed_at < connection.node.committed_until(key_.user);
    require((opened && is_saved) || connection.node.has_failed(), "{} was refused, or opened too soon", name_);
    if (!opened) {
      connection.cut = true;
      return;
    }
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

void Client::change_topics(Node& node, TopicChange::Kind kind, const std::string& topic) {
  const bool adds = kind == TopicChange::Kind::add;
  if (!adds && !known()) return;
  world_.note(adds ? "subscribe" : "unsubscribe", "{}, {}", name_, topic);
  TopicSet held = topics();
  if (adds) {
    held.add(topic);
  } else {
    held.remove(topic);
  }
  user_.request({Routing::Request::Kind::change_topics, world_.moment(), world_.now, key_.name.device, held});
  const auto check = [this, &node, held, changed_at = known()->changed_at](const Result<TopicSet>& answer) {
    if (!answer && node.has_failed()) return;
    require(answer && *answer == held, "{} was told of other topics than it asked for", name_);
    require(changed_at < node.committed_until(key_.user), "{} was answered before the commit", name_);
  };
  node.store_of(key_.user).change_topics({key_, kind, topic}, check);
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
  std::optional<Result<std::size_t>> answer;
  node.store_of(key_.user).ack(*ack, [&answer](const Result<std::size_t>& pending) { answer = pending; });
  node.store_of(key_.user).answer_deferred();
  require(answer.has_value(), "{}'s ack was not answered", name_);

  const auto number = user_.judge(key_.name.device, ack->seq);
  const bool must_refuse = is_wrong(ack->epoch) || number == UserModel::Number::foreign;
  if (!*answer) {
    world_.note("refused ack", "{}", name_);
    require(answer->error().status == Status::conflict && (must_refuse || number == UserModel::Number::doubtful),
            "{} was refused its ack of {}", name_, ack->seq);
    return;
  }
  require(!must_refuse, "{}'s ack of {} was accepted, though it is not this mailbox's", name_, ack->seq);
  mailbox()->ack(ack->seq, knowledge_);
  mailbox()->check_count(**answer, user_.routing());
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
    const Sent sent = mailbox()->send(*delivery, context());
    if (!connection_->cut) in_flight_.push_back(sent);
  }
  // Until then, it may be waiting for a payload, or for numbers to give.
  if (caught_up() && connection_->node.is_idle() &&
      connection_->node.has_retried_since(key_.user, connection_->taken_at))
    mailbox()->check_drained(context());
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
