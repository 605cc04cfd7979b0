#pragma once

#include "gateway/store/shared/shared_store.hpp"
#include "remote_storage.hpp"

namespace ramen::test::simulation::cluster {

/// One run of a gateway with one loop. It outlasts being killed, since tasks on the timeline still refer to it.
struct Gateway {
  Gateway(Timeline& timeline, Redis& redis, const Limits& limits, Duration lease, Duration skew, std::size_t number,
          bool reads_revocations);

  /// Whether it would take a request, if it were not paused.
  bool is_ready() const { return process.is_alive() && storage.run() != 0; }

  const std::string name;
  Quotas quotas;
  Process process;
  RemoteStorage storage;
  Revocations revocations;
  std::optional<shared::SharedStore> store;
  std::vector<Task> last_words;  ///< Run when it is killed.

 private:
  void tick();
  void check_health();

  bool reads_revocations_;
};

/// All that have been started, the killed ones too.
class Gateways {
 public:
  explicit Gateways(Dice& dice) : dice_(dice) {}

  /// Any that is ready, or null.
  Gateway* pick();

  /// Has any one that is ready run `request`, and gives whether there was one.
  bool ask(const std::function<void(Gateway&)>& request);

  /// How far the fastest clock is ahead.
  Duration most_skew() const;

  std::deque<Gateway> all;

 private:
  Dice& dice_;
};

}  // namespace ramen::test::simulation::cluster
