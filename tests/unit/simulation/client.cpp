#include "client.hpp"

namespace ramen::test::simulation {

/// Stands in for a transport. Like one, it takes only after it is told to, so a lost wake-up shows as a lost message.
class Client::Connection final : public Receiver {
 public:
  Connection(Client& client, const Node& node) : client_(client), node_(node) {}

  Moment delivered_until() const { return node_.delivered_until(client_.key_.user); }

  void write(std::size_t most) {
    for (; open && ready && most > 0; --most) {
      const auto delivery = feed->take(client_.world_.now);
      ready = delivery.has_value();
      if (!delivery) return;
      const Sent sent = client_.ledger_.on_send(*delivery, delivered_until());
      if (!cut) client_.in_flight_.push_back(sent);
    }
  }

  void on_ready(bool /*urgent*/) override { ready = true; }
  void on_full() override { write(client_.world_.dice.below(4)); }
  void on_detached(CloseReason reason) override { replaced = reason == CloseReason::replaced; }

  std::unique_ptr<Feed> feed;
  bool open = false;
  bool ready = true;
  bool cut = false;
  bool replaced = false;

 private:
  Client& client_;
  const Node& node_;
};

Client::Client(World& world, Routing& routing, DeviceKey key, bool roomy)
    : world_(world), routing_(routing), key_(std::move(key)), ledger_(world, routing, key_, roomy) {}

Client::~Client() = default;

bool Client::connected() const {
  return connection_ && !connection_->cut;
}

bool Client::caught_up() const {
  // Until a change is saved, the device may have no numbers to give.
  return connection_ && connection_->open && !connection_->ready && unanswered_changes_ == 0;
}

TopicSet Client::topics() const {
  const auto* device = routing_.find(key_.name.device);
  return device ? device->topics : TopicSet();
}

std::function<void()> Client::answer_check(const Node& node) const {
  return [this, &node, changed_at = routing_.find(key_.name.device)->changed_at] {
    require(changed_at < node.committed_until(key_.user), "{} was answered before the commit", ledger_.name());
  };
}

void Client::connect(Node& node, const std::optional<TopicSet>& topics) {
  open(node, topics, false);
}

void Client::connect_with_foreign_number(Node& node) {
  // Further from the last such number than all the crashes of a run can skip.
  handled_ = world_.moment() << 32U;
  world_.note("foreign number", "{}", ledger_.name());
  open(node, std::nullopt, true);
}

void Client::open(Node& node, const std::optional<TopicSet>& new_topics, bool foreign) {
  cut();
  const TopicSet held = new_topics.value_or(topics());
  std::string list;
  for (const auto& topic : held.list()) append_word(list, topic);
  world_.note(connection_ ? "takeover" : "connect", "{} at {}, with topics [{}]", ledger_.name(), handled_, list);
  routing_.add({world_.moment(), key_.name.device, held, true});

  ConnectRequest request;
  request.key = key_;
  request.seq = handled_;
  request.topics = new_topics;
  auto next = std::make_unique<Connection>(*this, node);
  next->feed = node.store_of(key_.user).connect(
      request, *next, [&connection = *next, check = answer_check(node)](const Result<Nothing>& opened) {
        require(static_cast<bool>(opened), "a connection was refused");
        check();
        connection.open = true;
      });
  require(!connection_ || connection_->replaced, "{} has two connections", ledger_.name());
  connection_ = std::move(next);
  ledger_.on_connect(handled_, foreign);
}

void Client::change_topics(Node& node, TopicChange::Kind kind, const std::string& topic) {
  const bool adds = kind == TopicChange::Kind::add;
  if (!adds && !routing_.find(key_.name.device)) return;
  world_.note(adds ? "subscribe" : "unsubscribe", "{}, {}", ledger_.name(), topic);
  TopicSet held = topics();
  if (adds) {
    held.add(topic);
  } else {
    held.remove(topic);
  }
  routing_.add({world_.moment(), key_.name.device, held, false});
  ++unanswered_changes_;
  node.store_of(key_.user).change_topics(
      {key_, kind, topic}, [this, held, check = answer_check(node)](const Result<TopicSet>& answer) {
        require(answer && *answer == held, "{} was told of other topics than it asked for", ledger_.name());
        check();
        --unanswered_changes_;
      });
}

void Client::handle(std::size_t most) {
  for (; most > 0 && !in_flight_.empty(); --most, in_flight_.pop_front()) {
    handled_ = in_flight_.front().seq;
    world_.note("handle", "{}, {}", ledger_.name(), handled_);
    ledger_.on_handle(in_flight_.front());
  }
}

void Client::send_ack() {
  if (handled_ != 0) acks_in_flight_.push_back(handled_);
}

void Client::restart_at_zero() {
  cut();
  world_.note("restart at 0", "{}", ledger_.name());
  handled_ = 0;
}

void Client::cut() {
  if (!in_flight_.empty()) world_.note("cut", "{} loses {}", ledger_.name(), in_flight_.size());
  in_flight_.clear();
  if (connection_) connection_->cut = true;
}

std::optional<Seq> Client::take_ack() {
  if (acks_in_flight_.empty()) return std::nullopt;
  std::swap(acks_in_flight_[world_.dice.below(acks_in_flight_.size())], acks_in_flight_.back());
  const Seq seq = acks_in_flight_.back();
  acks_in_flight_.pop_back();
  return seq;
}

void Client::deliver_ack(Node& node) {
  const auto seq = take_ack();
  if (!seq) return;
  world_.note(*seq == handled_ ? "ack" : "late ack", "{}, {}", ledger_.name(), *seq);
  node.store_of(key_.user).ack(key_, *seq, [this, seq](const Result<std::size_t>& pending) {
    require(pending || !ledger_.was_sent(*seq), "{} was refused its ack of {}", ledger_.name(), *seq);
    if (pending) ledger_.on_ack(*seq);
  });
  // The ack has taken effect, so the ledger must hear of it before the next step.
  node.store_of(key_.user).answer_deferred();
}

void Client::lose_ack() {
  if (const auto seq = take_ack()) world_.note("lost ack", "{}, {}", ledger_.name(), *seq);
}

void Client::write(std::size_t most) {
  if (!connection_) return;
  connection_->write(most);
  if (caught_up()) ledger_.check_nothing_lost(connection_->delivered_until());
}

void Client::disconnect() {
  if (connection_) world_.note("disconnect", "{}", ledger_.name());
  connection_.reset();
}

void Client::on_node_end(bool crashed) {
  connection_.reset();
  unanswered_changes_ = 0;
  if (crashed) ledger_.on_crash();
}

}  // namespace ramen::test::simulation
