#pragma once

#include "core/budget.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/net/connection.hpp"
#include "gateway/net/loop.hpp"
#include "gateway/net/write_scheduler.hpp"

namespace ramen {

/// Owns a loop's connections, with what they share: the buffers, the clock tick and the order of writing.
class ConnectionSet final : WriteScheduler::Host {
 public:
  ConnectionSet(Loop& loop, const Budget& budget, Duration write_timeout);

  template <class T, class... Args>
  T& make(Args&&... args) {
    auto connection = std::make_unique<T>(std::forward<Args>(args)...);
    T& made = *connection;
    add(std::move(connection));
    return made;
  }

  /// Serves the deadlines that have passed. While the buffers are congested, it closes those that are not read.
  void tick();

  void on_keys_changed();
  void drain();
  void close_all();

 private:
  friend class Connection;

  using Slot = WriteScheduler::Slot;

  void add(std::unique_ptr<Connection> connection);

  /// The connection is destroyed at the end of the turn, and so never during one of its own calls.
  void remove(Connection& connection);

  void end_turn();

  Instant now() override { return instant_now(); }
  void write(Slot slot) override { connections_[slot]->flush(); }
  void request_turn() override;

  template <class Visit>
  void for_each_open(Visit visit);

  Loop& loop_;
  const Budget& budget_;
  Duration write_timeout_;
  std::vector<char> input_;
  std::string output_;
  WriteScheduler scheduler_{*this};
  std::vector<std::unique_ptr<Connection>> connections_;  ///< By slot; null where free.
  std::vector<Instant> dues_;                             ///< By slot, so that a tick reads no idle connection.
  std::vector<Slot> free_slots_;
  std::vector<Slot> closed_slots_;
  std::vector<Slot> starved_;  ///< To be woken at the next tick.
  bool turn_requested_ = false;
  Lifetime lifetime_;
};

}  // namespace ramen
