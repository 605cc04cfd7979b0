#pragma once

#include "gateway/config/settings.hpp"
#include "gateway/net/http_pool.hpp"
#include "gateway/services/queue/consumer.hpp"
#include "gateway/services/queue/leader_lease.hpp"
#include "gateway/services/queue/peer_stats.hpp"
#include "gateway/services/queue/retrying_publisher.hpp"

namespace ramen {

/// Forwards the queue for another region, until each message is taken or has expired.
class Region final : Consumer::Handler {
 public:
  Region(Loop& loop, Store& store, const Settings& settings, HttpPool& http, std::string_view url);

  void tick(Instant now);

  /// So many messages have expired in `queue`. Gives whether it is this region's.
  bool on_expired(std::string_view queue, std::size_t count);

  const PeerStats& stats() const { return stats_; }

 private:
  using Verdict = RetryingPublisher::Verdict;

  bool has_room() const override { return publisher_.size() < 1000 && publisher_.bytes() < 2 * mib; }
  void on_message(const Message& message, const Join& handled) override;
  void on_overflow(std::string_view cause) override;

  void forward(const std::vector<Publication>& batch, std::function<void(Verdict)> done);
  Verdict verdict_of(const HttpAnswer& answer, std::size_t count);

  HttpPool& http_;
  std::string url_;
  Secret api_key_;
  std::string queue_;
  PeerStats stats_;
  std::size_t expired_ = 0;  ///< Since the last tick, which reports them together.
  LeaderLease lease_;
  Consumer consumer_;
  RetryingPublisher publisher_;
  Lifetime lifetime_;
};

}  // namespace ramen
