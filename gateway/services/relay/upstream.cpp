#include "gateway/services/relay/upstream.hpp"

#include "core/trail.hpp"
#include "gateway/base/backoff.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/join.hpp"
#include "gateway/base/log.hpp"
#include "gateway/config/values.hpp"
#include "gateway/rpc/parsing.hpp"
#include "gateway/services/queue/store_destination.hpp"
#include "protocol/chat_deletion.hpp"
#include "protocol/message_json.hpp"

namespace ramen {

Upstream::Upstream(Loop& loop, const Settings& settings, Publisher& publisher, RetryingPublisher& outbox,
                   Dialler& dialler, std::string device)
    : loop_(loop),
      settings_(settings),
      publisher_(publisher),
      outbox_(outbox),
      notices_(loop, store_destination(publisher)),
      dialler_(dialler),
      device_(std::move(device)) {}

Upstream::~Upstream() {
  disconnect();
}

void Upstream::tick(Instant now, const std::vector<std::string>& addresses, const std::string& identity) {
  if (!rpc_) stats_.name = addresses[attempts_ % addresses.size()];
  if (identity.empty()) return disconnect();
  if (!rpc_ && now >= next_attempt_) connect(stats_.name, identity);
  announce_loss(now);
  // While the store here is behind, this side may have stopped reading, so silence means nothing.
  if (window_.bytes() > 0) last_heard_ = now;
  const Duration patience = std::max<Duration>(3 * settings_.heartbeat, std::chrono::seconds(12));
  if (rpc_ && now > last_heard_ + patience) on_lost("it has gone silent");
}

std::vector<std::string> Upstream::topics() const {
  const auto& topics = settings_.upstream_topics;
  return topics.empty() ? std::vector{std::string(root_topic)} : topics;
}

void Upstream::connect(std::string_view address, const std::string& identity) {
  own_mark_ = trail::relay_mark(identity);

  v1::ClientFrame frame;
  v1::Open& open = *frame.mutable_open();
  open.set_relay(identity);
  open.set_device(device_);
  // A store in memory has a new identity at each start.
  open.set_ephemeral(equal_ignoring_case(settings_.store, "memory"));
  for (const auto& topic : topics()) open.mutable_topics()->add_topics(topic);

  last_heard_ = instant_now();
  const bool uses_tls = address.starts_with(values::tls_upstream_prefix);
  if (uses_tls) address.remove_prefix(values::tls_upstream_prefix.size());
  rpc_ = dialler_.dial(address, uses_tls, "/ramen.v1.Ramen/Receive", settings_.upstream_key.get());
  rpc_->send(frame.SerializeAsString());
  rpc_->listen(loop_, lifetime_.guard([this] { work(); }));
}

void Upstream::disconnect() {
  if (!rpc_) return;
  rpc_->abandon();
  rpc_.reset();
  lifetime_.cancel();
  window_.clear();
  unannounced_gap_.reset();
  acked_seq_ = 0;
  stats_.is_up = is_awake_ = is_announcing_ = false;
}

void Upstream::on_lost(std::string_view cause) {
  if (warnings_.is_due(instant_now())) log::warn("the upstream {} cannot be relayed: {}", stats_.name, cause);
  disconnect();
  ++attempts_;
  next_attempt_ = instant_now() + backoff(++failures_);
}

void Upstream::work() {
  is_awake_ = false;
  rpc_->rearm();
  try {
    while (window_.size() < 2000 && window_.bytes() < 4 * mib) {
      const auto frame = rpc_->receive();
      if (!frame) break;
      last_heard_ = instant_now();
      on_frame(*frame);
    }
  } catch (const Error& error) {
    return on_lost(error.message);
  }
  if (window_.finished_seq() > acked_seq_ && rpc_->has_room()) {
    v1::ClientFrame frame;
    frame.set_ack(acked_seq_ = window_.finished_seq());
    rpc_->send(frame.SerializeAsString());
  }
  rpc_->flush();
  const Rpc::State state = rpc_->state();
  if (state.is_done) return on_lost(rpc_->status().message);
  if (state.input_ended) rpc_->finish({});
}

void Upstream::on_frame(const std::string& bytes) {
  const auto frame = parse_frame<v1::ServerFrame>(bytes);
  if (frame.has_opened()) {
    log::info("relaying the upstream {}", stats_.name);
    stats_.is_up = true;
    failures_ = 0;
    warnings_.reset();
  } else if (frame.has_gap()) {
    log::error("the upstream {} dropped messages for this relay: {}", stats_.name, frame.gap().reason());
    on_gap(window_.add(frame.gap().seq(), 0));
  } else if (frame.message().volatile_()) {
    if (trail::has(frame.message().routing().trail(), own_mark_)) return;
    ++stats_.messages;
    publisher_.publish({publication_of(frame.message())}, [](const auto&) {});
  } else if (frame.has_message()) {
    const Join handled = window_.add(frame.message().seq(), bytes.size());
    if (trail::has(frame.message().routing().trail(), own_mark_)) return handled.finish();
    const bool is_owed = frame.message().routing().has_default_ttl();
    Publication publication = publication_of(frame.message());
    // A deleted post leaves the mailboxes here too, once it is surely in them.
    const auto note = note_for_deletion(*publication.message, time_now());
    outbox_.push(std::move(publication), lifetime_.guard([this, handled, is_owed, note](auto ending) {
      ++stats_.messages;
      if (note) publisher_.publish({{note, {}, {}}}, handled.step());
      is_owed&& ending == RetryingPublisher::Ending::expired ? on_gap(handled) : handled.finish();
    }));
  }
}

/// A later gap shares the first one's notice.
void Upstream::on_gap(const Join& handled) {
  ++stats_.losses;
  unannounced_gap_ ? handled.finish() : void(unannounced_gap_ = handled);
  announce_loss(instant_now());
}

/// At most once a second, since each notice visits all the subscribers.
void Upstream::announce_loss(Instant now) {
  if (!unannounced_gap_ || is_announcing_ || now < next_announcement_) return;
  is_announcing_ = true;
  const Join stored(lifetime_.guard([this, gap = *std::exchange(unannounced_gap_, {})](const auto&) {
    is_announcing_ = false;
    next_announcement_ = instant_now() + std::chrono::seconds(1);
    gap.finish();
  }));
  MessageDraft notice;
  notice.payload = {"null"};
  notice.topic = loss_topic;
  notice.priority = Priority::high;
  notice.ttl = event_ttl;
  for (const auto& topic : topics()) {
    notice.dedup_key = topic;
    stored.add();
    const Time time = time_now();
    notices_.push({make_message(notice, message_ids().next(time), time), {}, {}},
                  [stored](auto /*ending*/) { stored.finish(); });
  }
  stored.finish();
}

/// Its id is its idempotency key, so a message that comes again, or by two ways, is published once.
Publication Upstream::publication_of(const v1::Message& message) const {
  const auto id = MessageId::parse(message.id());
  if (!id || message.topic().empty()) throw invalid("frame", "a message has no id or no topic");
  const v1::Routing& routing = message.routing();
  MessageDraft draft;
  draft.payload = message.is_json() ? payload_from(message.data(), settings_.limits) : Payload{message.data(), false};
  draft.type = message.type();
  draft.topic = normal_topic(message.topic());
  draft.dedup_key = routing.dedup();
  draft.trail = routing.trail();
  draft.original = routing.original();
  draft.priority = priority_of(routing.priority());
  draft.ttl = std::min<Duration>(std::chrono::milliseconds(routing.ttl_ms()), longest_ttl(settings_.limits));
  draft.has_default_ttl = routing.has_default_ttl();
  draft.receipt = message.ack();
  draft.retain = routing.retain();
  draft.is_volatile = message.volatile_();
  draft.from = message.from();
  return {make_message(draft, *id, time_now()), {}, message.id()};
}

void Upstream::wake() {
  if (!std::exchange(is_awake_, true)) loop_.post(lifetime_.guard([this] { work(); }));
}

}  // namespace ramen
