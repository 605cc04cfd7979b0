#pragma once

#include <memory>

#include "core/triggers/rule_index.hpp"
#include "gateway/app/worker.hpp"

namespace ramen {

class Exposition;

/// What the gateway does unasked: triggers, regions, relaying and its tier. All of it lives on the first loop.
class Services {
 public:
  /// `grpc_port` is the one that was bound, if any was.
  Services(Worker& worker, Rules rules, std::uint16_t grpc_port);
  ~Services();

  void tick();
  void set_rules(Rules rules);

  /// Takes what `Store::take_expired` gave.
  void on_expired(const TextMap<std::size_t>& by_queue);

  void add_metrics(Exposition& out) const;

 private:
  struct Parts;

  Worker& worker_;
  std::unique_ptr<Parts> parts_;
  std::uint64_t expired_in_queues_ = 0;
};

}  // namespace ramen
