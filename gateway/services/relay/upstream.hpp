#pragma once

#include "gateway/config/settings.hpp"
#include "gateway/node/publisher.hpp"
#include "gateway/rpc/dialler.hpp"
#include "gateway/services/queue/ack_window.hpp"
#include "gateway/services/queue/peer_stats.hpp"
#include "gateway/services/queue/retrying_publisher.hpp"

namespace ramen {
namespace v1 {
class Message;
}

/// Relays one upstream, where it is a device with a queue. A message is acknowledged there once it is stored here.
class Upstream {
 public:
  /// `device` names the queue there, and must stay the same over restarts.
  Upstream(Loop& loop, const Settings& settings, Publisher& publisher, RetryingPublisher& outbox, Dialler& dialler,
           std::string device);
  ~Upstream();

  /// Connects under this store's `identity`, or with none disconnects. It tries the `addresses`, which all lead to one
  /// store, in turn.
  void tick(Instant now, const std::vector<std::string>& addresses, const std::string& identity);
  const PeerStats& stats() const { return stats_; }

 private:
  void connect(std::string_view address, const std::string& identity);
  void disconnect();
  void on_lost(std::string_view cause);
  void work();
  void on_frame(const std::string& bytes);
  Publication publication_of(const v1::Message& message) const;
  void wake();
  void on_gap(const Join& handled);
  void announce_loss(Instant now);
  std::vector<std::string> topics() const;

  Loop& loop_;
  const Settings& settings_;
  Publisher& publisher_;
  RetryingPublisher& outbox_;
  RetryingPublisher notices_;  ///< For notices of lost messages, so that a slow one delays no message.
  Dialler& dialler_;
  std::string device_;
  std::string own_mark_;
  PeerStats stats_;
  std::shared_ptr<Rpc> rpc_;
  AckWindow window_{[this] { wake(); }};
  Seq acked_seq_ = 0;
  /// The first gap that subscribers here have not been told of. It is acknowledged once a notice of it is stored.
  std::optional<Join> unannounced_gap_;
  bool is_announcing_ = false;
  Instant next_announcement_;
  unsigned failures_ = 0;
  Interval warnings_{std::chrono::minutes(1)};
  std::size_t attempts_ = 0;
  bool is_awake_ = false;
  Instant next_attempt_;
  Instant last_heard_;
  Lifetime lifetime_;  ///< Cancelled when a connection ends.
};

}  // namespace ramen
