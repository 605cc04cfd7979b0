#pragma once

#include "gateway/node/node.hpp"
#include "gateway/node/overview.hpp"
#include "gateway/services/regions/region.hpp"
#include "gateway/services/relay/relay.hpp"
#include "gateway/services/triggers/triggers.hpp"

namespace ramen {

class Exposition;

/// Starts and runs what is in `services/`: triggers, regions and relaying. All of it lives on the first loop.
class Services {
 public:
  /// Before any loop runs. `grpc_port` is the one that was bound, if any was.
  Services(const NodeGroup& group, std::deque<Node>& nodes, Health& health, Rules rules, std::uint16_t grpc_port);

  void tick();
  void reload(Rules rules);

  /// Takes what `Store::take_expired` gave.
  void on_expired(const TextMap<std::size_t>& by_queue);

  void add_metrics(Exposition& out) const;
  void add_problems(Overview::Problems& problems) const;

 private:
  std::vector<PeerStats> region_stats() const;

  Health& health_;
  HttpPool http_;
  std::optional<Triggers> triggers_;
  std::list<Region> regions_;
  std::unique_ptr<Relay> relay_;
  std::uint64_t expired_in_queues_ = 0;
};

}  // namespace ramen
