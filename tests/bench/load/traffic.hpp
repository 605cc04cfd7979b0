#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "tests/bench/load/connection.hpp"
#include "tests/bench/load/http_pool.hpp"
#include "tests/bench/load/latencies.hpp"
#include "tests/bench/load/ledger.hpp"
#include "tests/bench/load/options.hpp"
#include "tests/bench/load/subscriber.hpp"

namespace ramen::load {

/// The publishers and subscribers of one run, and the steps that a measurement is made of.
///
/// A step that delivers ends by waiting for the last delivery and the last answer, and fails unless every subscriber
/// has every message that was meant for it.
class Traffic {
 public:
  explicit Traffic(const Options& options);

  /// Returns once the server has accepted every subscriber.
  void connect();

  /// Publishes nothing, but keeps reading.
  void wait(Seconds duration);

  /// Each publishes as fast as the server answers and delivers.
  void publish_for(Seconds duration);
  void publish_messages(std::uint32_t count);

  /// Publishes each message when it is due, whatever became of those before it.
  Latencies publish_paced_for(Seconds duration);

  /// Resets every subscriber's connection, and then publishes the backlog.
  void disconnect_and_publish();

  /// Opens every stream again without waiting for any, and delivers the backlog.
  void reconnect();

  std::uint32_t messages() const { return ledger_.messages(); }
  std::uint64_t deliveries() const { return ledger_.deliveries(); }
  std::uint64_t changes() const { return changes_.answered(); }

 private:
  void open_next_stream();
  void publish_while(const std::function<bool()>& more);
  bool may_publish() const;
  void publish();
  void change_subscription();
  void settle();

  /// Calls `step` and reads, in turn, until it returns true. Fails if the server stops making progress.
  void run_until(const std::function<bool()>& step);

  Options options_;
  Poller poller_;
  Ledger ledger_;
  Audience audience_;
  HttpPool publishes_;
  HttpPool acks_;
  HttpPool changes_;
  std::vector<std::unique_ptr<Subscriber>> subscribers_;
  std::vector<std::uint64_t> last_seqs_;  ///< Of each user's previous connection.
};

}  // namespace ramen::load
