#pragma once

#include "scene.hpp"

namespace ramen::test::simulation::cluster {

/// The gateways and primaries of one history, and what goes wrong with them.
class Deployment {
 public:
  Deployment(Timeline& timeline, bool may_fail_over);

  /// Brings about one of the history's faults, or none. Each ends by itself, within `longest_fault`.
  void disturb();

  /// Pauses a gateway, or cuts it off, for longer than others wait for it. Gives whether the history has such faults.
  bool isolate(const Gateway& holder);

  /// As the census does: puts the overdue logs back on their agendas.
  void schedule_overdue();

  void start_gateway();
  void kill(Gateway& gateway);

  /// Once every device has been forgotten, and every message and key has expired.
  void check_empty() const;

  static constexpr Duration longest_fault = 6s;
  static constexpr Duration lease = 4s;

  const bool has_revocations;  ///< Asking for them would be much of every history's work.
  Limits limits;
  Redis redis;
  Gateways gateways;
  std::deque<DataLoss> losses;
  std::function<void(const Gateway&)> on_killed;  ///< Before its store is destroyed.
  Task on_data_lost;

 private:
  void replace(std::size_t index, Primary::Data data);
  void fail_over(std::size_t index);
  void lose_data(std::size_t index);
  void await_repair(DataLoss& loss);

  Timeline& timeline_;
  bool has_skew_;
  bool is_going_back_ = false;
};

}  // namespace ramen::test::simulation::cluster
