#include "tests/bench/load/traffic.hpp"

#include <chrono>
#include <cmath>
#include <optional>
#include <utility>

#include "tests/bench/load/dialect.hpp"
#include "tests/bench/load/failure.hpp"
#include "tests/bench/load/sse_subscriber.hpp"
#include "tests/bench/load/websocket_subscriber.hpp"

namespace ramen::load {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t publishers = 64;
constexpr std::size_t handshakes_at_once = 128;  // Below any server's listen backlog.

// Real devices have a connection each for their requests, so these must not have to queue for one.
constexpr std::size_t device_connections = 1024;

// Together these keep a mailbox under 2,048 messages, half of its default size, however slow this program is.
constexpr std::uint32_t window_requests = 1024;
constexpr std::uint64_t unanswered_acks_per_subscriber = 2;

constexpr auto poll_timeout = 1ms;
constexpr auto patience = 20s;

std::uint32_t window(const Options& options) {
  if (options.workload == Workload::reconnect) return options.subscribers * options.backlog;
  return window_requests * options.array_size;
}

}  // namespace

Traffic::Traffic(const Options& options)
    : options_(options),
      poller_(options.port, options.tls),
      ledger_(options.subscribers, window(options)),
      audience_{.poller = poller_,
                .ledger = ledger_,
                .acknowledges = options.dialect == Dialect::ramen,
                .reconnects = options.workload == Workload::reconnect},
      publishes_(poller_, publishers),
      acks_(poller_, device_connections),
      changes_(poller_, device_connections),
      last_seqs_(options.subscribers) {}

void Traffic::connect() {
  run_until([this] {
    while (subscribers_.size() < options_.subscribers &&
           subscribers_.size() - audience_.connected < handshakes_at_once) {
      open_next_stream();
    }
    return audience_.connected == options_.subscribers;
  });
}

void Traffic::wait(Seconds duration) {
  const auto end = Clock::now() + duration;
  while (Clock::now() < end) poller_.poll(poll_timeout);
}

void Traffic::publish_for(Seconds duration) {
  publish_while([end = Clock::now() + duration] { return Clock::now() < end; });
}

void Traffic::publish_messages(std::uint32_t count) {
  publish_while([this, end = ledger_.messages() + count] { return ledger_.messages() < end; });
}

Latencies Traffic::publish_paced_for(Seconds duration) {
  const auto count = static_cast<std::uint32_t>(std::ceil(duration.count() * options_.rate));
  const Pace pace(options_.rate);
  audience_.latencies.emplace(pace, ledger_.messages());
  std::uint32_t published = 0;
  run_until([&] {
    for (; published < count && pace.is_due(published) && ledger_.has_room_for(1); ++published) publish();
    return published == count;
  });
  settle();
  return *std::exchange(audience_.latencies, std::nullopt);
}

void Traffic::disconnect_and_publish() {
  for (std::size_t user = 0; user < subscribers_.size(); ++user) last_seqs_[user] = subscribers_[user]->seq();
  subscribers_.clear();
  audience_.connected = 0;
  // The window is the size of the backlog, and nothing leaves it while no one is connected.
  run_until([this] {
    while (may_publish()) publish();
    return publishes_.unanswered() == 0;
  });
}

void Traffic::reconnect() {
  while (subscribers_.size() < options_.subscribers) open_next_stream();
  settle();
}

void Traffic::open_next_stream() {
  const auto user = static_cast<std::uint32_t>(subscribers_.size());
  if (options_.transport == Transport::sse) {
    subscribers_.push_back(std::make_unique<SseSubscriber>(audience_, user, acks_, options_.compress));
  } else {
    subscribers_.push_back(std::make_unique<WebSocketSubscriber>(audience_, user));
  }
  const bool to_topic = options_.workload == Workload::fan_out;
  subscribers_.back()->send(
      subscribe_request(options_.dialect, options_.transport, user, to_topic, last_seqs_[user], options_.compress));
}

void Traffic::publish_while(const std::function<bool()>& more) {
  std::optional<Pace> change_pace;
  if (options_.change_rate > 0) change_pace.emplace(options_.change_rate);
  std::uint64_t changed = 0;
  run_until([&] {
    for (; change_pace && change_pace->is_due(changed); ++changed) change_subscription();
    while (may_publish() && more()) publish();
    return !more();
  });
  settle();
}

bool Traffic::may_publish() const {
  return !publishes_.busy() && ledger_.has_room_for(options_.array_size) &&
         acks_.unanswered() <= unanswered_acks_per_subscriber * options_.subscribers;
}

void Traffic::publish() {
  if (options_.workload == Workload::fan_out) {
    return publishes_.submit(topic_publish_request(options_.dialect, ledger_.owe_everyone()));
  }
  std::vector<UserMessage> messages(options_.array_size);
  for (UserMessage& message : messages) {
    message.user = ledger_.messages() % options_.subscribers;
    message.serial = ledger_.owe(message.user);
  }
  publishes_.submit(user_publish_request(options_.dialect, messages));
}

/// The changers all add a topic, one after another, then all remove it, and so on.
void Traffic::change_subscription() {
  const std::uint64_t round = changes_.submitted() / options_.subscribers;
  const auto changer = static_cast<std::uint32_t>(changes_.submitted() % options_.subscribers);
  const std::uint32_t first_user = options_.changers == Changers::others ? options_.subscribers : 0;
  changes_.submit(change_request(first_user + changer, round % 2 == 0));
}

void Traffic::settle() {
  run_until([this] {
    return ledger_.settled() && publishes_.unanswered() + acks_.unanswered() + changes_.unanswered() == 0;
  });
  ledger_.verify();
}

void Traffic::run_until(const std::function<bool()>& step) {
  const auto progress = [this] {
    return audience_.connected + ledger_.deliveries() + publishes_.answered() + acks_.answered() + changes_.answered();
  };
  auto deadline = Clock::now() + patience;
  while (!step()) {
    const std::uint64_t before = progress();
    // While it times deliveries this program never sleeps, so that its own waking is not in the figures.
    poller_.poll(audience_.latencies ? 0ms : poll_timeout);
    if (progress() != before) {
      deadline = Clock::now() + patience;
    } else if (Clock::now() > deadline) {
      const std::size_t handshakes = subscribers_.size() - audience_.connected;
      if (handshakes + publishes_.unanswered() == 0) ledger_.verify();
      fail("the server stalled for {} s; unanswered: {} handshakes, {} publishes, {} acks, {} changes",
           patience.count(), handshakes, publishes_.unanswered(), acks_.unanswered(), changes_.unanswered());
    }
  }
}

}  // namespace ramen::load
