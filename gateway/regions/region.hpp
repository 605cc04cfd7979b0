#pragma once

#include "gateway/metrics/peer_stats.hpp"
#include "gateway/net/http_pool.hpp"
#include "gateway/queues/consumer.hpp"
#include "gateway/queues/leader_lease.hpp"

namespace ramen {

/// Forwards a region's queue, in order and a batch at a time, until each message is taken or has expired.
class Region final : Consumer::Handler {
 public:
  Region(Worker& worker, HttpPool& http, std::string_view url);

  void tick(Instant now);

  /// So many messages have expired in `queue`. Gives whether it is this region's.
  bool on_expired(std::string_view queue, std::size_t count);

  const PeerStats& stats() const { return stats_; }

 private:
  struct Item {
    std::string json;
    Time expires_at;
    Finish finish;
  };

  bool has_room() const override { return items_.size() < 1000 && bytes_ < 2 * mib; }
  void on_message(const Message& message, Finish finish) override;
  void on_overflow() override;

  void count_expired(std::size_t count);
  void send();
  void on_answer(const HttpAnswer& answer, std::size_t count);
  void finish_first(std::size_t count);

  Worker& worker_;
  HttpPool& http_;
  std::string url_;
  std::string queue_;
  PeerStats stats_;
  LeaderLease lease_;
  Consumer consumer_;
  std::deque<Item> items_;
  std::size_t bytes_ = 0;
  std::size_t suspects_ = 0;  ///< The first so many were refused together, and now go one by one.
  unsigned failures_ = 0;
  bool is_busy_ = false;
  Timer retry_;
  Lifetime lifetime_;
};

}  // namespace ramen
