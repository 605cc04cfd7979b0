#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/busy_topics.hpp"
#include "core/encoding.hpp"
#include "core/histogram.hpp"

namespace ramen {

/// What a gateway says of itself to operators, and to the others on its store.
struct GatewayStatus {
  struct Problem {
    friend void layout(auto& io, encoding::Is<Problem> auto& problem) { io(problem.code, problem.message); }

    std::string code;
    std::string message;
  };

  /// They have their names with them, so that gateways of two releases can read each other's.
  struct Figure {
    friend void layout(auto& io, encoding::Is<Figure> auto& figure) { io(figure.name, figure.value); }

    std::string name;
    std::uint64_t value = 0;
  };

  static constexpr Duration interval = std::chrono::milliseconds(500);

  /// For how long one that has fallen silent is listed.
  static constexpr Duration lifetime = std::chrono::minutes(5);

  bool is_silent(Time now) const { return now - reported_at > std::chrono::seconds(5); }

  /// Whether it has long been silent, or one of `others` has started in its place.
  bool is_outdated(const std::vector<GatewayStatus>& others, Time now) const {
    return now - reported_at > lifetime || std::ranges::any_of(others, [this, now](const GatewayStatus& other) {
             return is_silent(now) && other.name == name && other.reported_at > reported_at;
           });
  }

  friend void layout(auto& io, encoding::Is<GatewayStatus> auto& status) {
    io(status.id, status.name, status.reported_at, status.uptime, status.is_ready, status.problems, status.connections,
       status.counts, status.send_time.buckets, status.commit_time.buckets, status.topics);
  }

  std::string id;  ///< New at each start.
  std::string name;
  Time reported_at = {};
  Duration uptime = {};
  bool is_ready = true;
  std::vector<Problem> problems = {};  ///< If it is not ready, the first says why.
  std::vector<Figure> connections = {};
  std::vector<Figure> counts = {};  ///< Since its start, as the times are.
  Histogram send_time = {};
  Histogram commit_time = {};
  std::vector<TopicTraffic> topics = {};
};

void layout(auto& io, encoding::Is<TopicTraffic> auto& traffic) {
  io(traffic.topic, traffic.messages, traffic.bytes);
}

/// All the gateways on one store, as one of them sees them.
struct ClusterStatus {
  /// Of those that are not silent.
  std::vector<TopicTraffic> busiest_topics() const {
    constexpr std::size_t most = 20;
    std::vector<TopicTraffic> parts;
    for (const GatewayStatus& each : gateways) {
      if (!each.is_silent(time)) parts.insert(parts.end(), each.topics.begin(), each.topics.end());
    }
    return busiest_of(std::move(parts), most);
  }

  Time time;
  std::string own_id;
  bool is_complete = true;  ///< Otherwise it has only its own.
  std::uint64_t devices = 0;
  std::uint64_t pending = 0;
  std::uint64_t stored_bytes = 0;
  std::vector<GatewayStatus> gateways = {};  ///< By name.
  bool is_shared = false;                    ///< Its `pending` is then counted once for each log.
};

}  // namespace ramen
