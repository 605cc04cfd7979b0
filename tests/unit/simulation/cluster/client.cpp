#include "client.hpp"

#include <fmt/ranges.h>

namespace ramen::test::simulation::cluster {
namespace {

using ChangeKind = Interest::Change::Kind;

std::optional<Replay> replay_of(const std::optional<AskedReplay>& asked) {
  if (!asked) return std::nullopt;
  return Replay{asked->after ? asked->after->id : std::nullopt};
}

}  // namespace

Client::Connection::Connection(Client& its_client, Gateway& its_gateway)
    : client(its_client),
      gateway(its_gateway),
      down(client.timeline_),
      write_delay(client.timeline_.dice.pick(std::array{0ms, 5ms, 5ms, 300ms})),
      reads(client.timeline_.dice.one_in(2)) {
  stream.asked_at = client.timeline_.world.moment();
}

void Client::Connection::on_ready(bool /*urgent*/) {
  if (!std::exchange(is_write_due, true))
    gateway.process.after(client.timeline_.is_calm ? 0ms : client.timeline_.up_to(write_delay),
                          [this] { client.write(*this); });
}

void Client::Connection::on_topics_changed(const std::string& /*user*/, const DeviceTopics& /*topics*/) {
  stream.changed_at = client.timeline_.world.moment();
}

void Client::Connection::on_detached(CloseReason reason) {
  client.timeline_.note("bye", "{} on {}, {}", client.promises.name, gateway.name, name_of(reason));
  has_ended = true;
}

void Client::check_refusal(const Error& error) const {
  timeline_.note("refusal", "{}, {}", promises.name, error.message);
  require(error.status == Status::conflict || (error.is_retryable() && timeline_.faults.any()), "{} was refused: {}",
          promises.name, error.message);
}

void Client::on_refused(Interest::Change& change, const Error& error) {
  check_refusal(error);
  promises.interest.give_up(change);
}

void Client::note_replay(Interest::Change& change, const std::optional<AskedReplay>& replay) const {
  change.replay = replay;
  if (!replay) return;
  timeline_.note(replay->after ? "replay after" : "replay", "{}, m{}", promises.name,
                 replay->after ? replay->after->draft.type : "-");
}

void Client::connect(const std::optional<TopicSet>& topics, std::optional<AskedReplay> replay) {
  Gateway* chosen = scene_.gateways.pick();
  if (!chosen) return;
  leave();
  ConnectRequest request;
  request.key = promises.key;
  request.seq = timeline_.dice.one_in(4) ? timeline_.dice.pick(handled_).seq : handled_.back().seq;
  request.epoch = epoch_;
  request.topics = topics;
  request.replay = replay_of(replay);
  timeline_.note(request.seq == handled_.back().seq ? "connect" : "stale connect", "{} to {} at {}, topics {}",
                 promises.name, chosen->name, request.seq, topics ? topics->list() : std::vector<std::string>{"kept"});
  Connection& connection = *(current_ = &connections_.emplace_back(*this, *chosen));
  auto& change =
      promises.interest.ask(chosen, topics ? ChangeKind::set : ChangeKind::keep, topics.value_or(TopicSet()));
  connection.change = &change;
  change.is_connect = true;
  note_replay(change, replay);
  const auto on_answer = [this, &connection, &change, epoch = epoch_,
                          covered = cover(request.seq)](const Result<Opened>& opened) {
    if (!opened) return on_refused(change, opened.error());
    if (opened->epoch == epoch) on_acked(covered, true);
    promises.interest.end(change, opened->topics.own);
    on_opened(connection, *opened);
  };
  chosen->process.after({}, [&connection, request, on_answer] {
    if (!connection.has_ended) connection.feed = connection.gateway.store->connect(request, connection, on_answer);
  });
}

void Client::on_opened(Connection& connection, const Opened& opened) {
  timeline_.note("hello", "{} on {}, epoch {}, topics {}", promises.name, connection.gateway.name, opened.epoch,
                 opened.topics.own.list());
  connection.is_open = true;
  connection.granted = opened.topics.granted.topics;
  connection.stream.epoch = opened.epoch;
  connection.down.send([this, &connection] {
    if (&connection != current_) return;
    promises.on_epoch_learned();
    if (std::exchange(epoch_, connection.stream.epoch) != connection.stream.epoch) handled_.resize(1);
  });
  connection.on_ready(false);
}

void Client::write(Connection& connection) {
  connection.is_write_due = false;
  for (std::size_t most = 1 + timeline_.dice.below(8); most > 0; --most) {
    const auto delivery =
        connection.is_attached() ? connection.feed->take(connection.gateway.process.now()) : std::nullopt;
    if (!delivery) return;
    if (delivery->new_topics) {
      connection.granted = delivery->new_topics->granted.topics;
      timeline_.note("new topics", "{} on {}, granted {}", promises.name, connection.gateway.name,
                     connection.granted.list());
      continue;
    }
    Written written{delivery->seq, nullptr, delivery->gap, {}, timeline_.world.moment()};
    if (delivery->message) written.message = &scene_.backend.posted_as(written.id = delivery->message->id);
    if (delivery->withdrawn) written.withdrawn = &scene_.backend.posted_as(*delivery->withdrawn);
    static constexpr std::array kinds{"write", "gap overflow", "gap reset", "gap expired"};
    const Posted* subject = written.message ? written.message : written.withdrawn;
    timeline_.note(written.withdrawn ? "write withdrawn" : kinds.at(static_cast<std::size_t>(written.gap)),
                   "{} on {}, {} m{}{}", promises.name, connection.gateway.name, written.seq,
                   subject ? subject->draft.type : "-", &connection == current_ ? "" : ", unheard");
    promises.check_written(connection.stream, written, &connection != current_);
    connection.stream.written.push_back(written);
    connection.down.send([this, &connection, written] {
      if (&connection != current_) return;
      handled_.push_back(written);
      promises.on_handled(written);
    });
  }
  connection.on_ready(false);
}

void Client::leave() {
  Connection* left = std::exchange(current_, nullptr);
  if (!left) return;
  timeline_.note("leave", "{} at {}", promises.name, handled_.back().seq);
  if (!timeline_.dice.one_in(3)) close(*left, timeline_.up_to(timeline_.dice.one_in(3) ? 3000ms : 30ms));
}

void Client::close(Connection& connection, Duration delay) {
  connection.gateway.process.after(delay, [this, &connection] {
    promises.interest.give_up(*connection.change);
    connection.has_ended = true;
    connection.feed.reset();
  });
}

void Client::close_left() {
  for (Connection& connection : connections_) {
    if (&connection != current_) close(connection, {});
  }
}

void Client::on_killed(const Gateway& gateway) {
  promises.interest.on_killed(gateway);
  for (Connection& connection : connections_) {
    if (&connection.gateway == &gateway) connection.feed.reset();
  }
}

std::size_t Client::attached() const {
  return static_cast<std::size_t>(std::ranges::count_if(connections_, &Connection::is_attached));
}

shared::StoredDevice Client::stored() const {
  const std::string log = shared::user_log(promises.key.user);
  const auto devices = scene_.redis.primary_of(log).read(log, {log, true}).page.devices;
  const auto found = std::ranges::find(devices, promises.key.id(), &shared::StoredDevice::id);
  return found == devices.end() ? shared::StoredDevice() : *found;
}

Client::Covered Client::cover(Seq seq) {
  Covered covered;
  for (const Written& each : handled_) {
    if (each.seq <= seq && each.message) promises.on_ack_asked(covered.emplace_back(each));
  }
  return covered;
}

/// Taking a device over moves its numbers to another block.
void Client::on_acked(const Covered& covered, bool is_connect) {
  const shared::StoredDevice device = stored();
  if (device.bytes.empty()) return;
  const Seq block = shared::decode_record(device.record()).state.numbering.last_seq / seq_block;
  for (const Written& each : covered) {
    if (each.seq / seq_block == block) promises.on_ack_answered(each, is_connect);
  }
}

void Client::ack() {
  const Ack ack{promises.key, handled_.back().seq, epoch_};
  if (ack.seq == 0) return;
  const auto send = [this, ack, covered = cover(ack.seq)](Gateway& gateway) {
    timeline_.note("ack", "{} to {}, {}", promises.name, gateway.name, ack.seq);
    gateway.store->ack(ack, [this, covered](const Result<std::size_t>& pending) {
      pending ? on_acked(covered, false) : check_refusal(pending.error());
    });
  };
  const bool is_late = !timeline_.is_calm && timeline_.dice.one_in(5);
  timeline_.after(timeline_.up_to(is_late ? 3000ms : 5ms), [this, send] { scene_.gateways.ask(send); });
}

void Client::change_topics(TopicChange::Kind kind, const std::string& topic, std::optional<AskedReplay> replay) {
  static constexpr std::array kinds{ChangeKind::keep, ChangeKind::add, ChangeKind::remove};
  static constexpr std::array names{"read topics", "subscribe", "unsubscribe"};
  scene_.gateways.ask([this, kind, topic, replay](Gateway& gateway) {
    timeline_.note(names.at(static_cast<std::size_t>(kind)), "{} to {}, {}", promises.name, gateway.name, topic);
    auto& change = promises.interest.ask(&gateway, kinds.at(static_cast<std::size_t>(kind)), TopicSet({topic}));
    note_replay(change, replay);
    TopicChange request{promises.key, kind, topic};
    request.replay = replay_of(replay);
    gateway.store->change_topics(request, [this, &change](const Result<DeviceTopics>& topics) {
      if (!topics) return on_refused(change, topics.error());
      timeline_.note("topics", "{}, {}", promises.name, topics->own.list());
      require(change.kind != ChangeKind::add || topics->own.covers(change.topics.list().front()),
              "{} was not subscribed", promises.name);
      promises.interest.end(change, topics->own.list().empty() ? std::nullopt : std::optional(topics->own));
    });
  });
}

void Client::report() {
  scene_.gateways.ask([this](Gateway& gateway) {
    const Moment asked_at = timeline_.world.moment();
    timeline_.note("report", "{} to {}", promises.name, gateway.name);
    gateway.store->report(promises.key.user, promises.key.id(), [this, asked_at](const Result<UserReport>& report) {
      if (!report) return check_refusal(report.error());
      const auto listed = std::ranges::count(report->devices, promises.key.id(), &UserReport::Device::id);
      require(listed == 1 || (listed == 0 && !promises.interest.held("", asked_at, timeline_.world.moment())),
              "a report has {} {} times", promises.name, listed);
    });
  });
}

void Client::forget() {
  scene_.gateways.ask([this](Gateway& gateway) {
    timeline_.note("forget", "{} to {}", promises.name, gateway.name);
    auto& change = promises.interest.ask(&gateway, ChangeKind::forget, {});
    gateway.store->forget(promises.key.user, promises.key.id(), [this, &change](const Result<bool>& was_known) {
      was_known ? promises.interest.end(change, std::nullopt) : on_refused(change, was_known.error());
    });
  });
}

}  // namespace ramen::test::simulation::cluster
