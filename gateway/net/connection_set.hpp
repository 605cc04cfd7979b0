#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gateway/net/connection.hpp"

namespace ramen {

/// A loop's connections, with what they share: the buffers, the clock tick and the lists of those to write.
class ConnectionSet {
 public:
  ConnectionSet(Loop& loop, const Budget& budget, std::chrono::microseconds write_timeout);

  template <class T, class... Args>
  T& make(Args&&... args) {
    auto connection = std::make_shared<T>(std::forward<Args>(args)...);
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

  void add(std::shared_ptr<Connection> connection);
  void remove(Connection& connection);
  void enlist(Connection& connection, bool urgent);
  void request_turn();
  void end_turn();
  void continue_round();
  void flush(std::uint32_t slot, bool Connection::* listed);

  template <class Visit>
  void for_each_open(Visit visit);

  Loop& loop_;
  const Budget& budget_;
  std::chrono::microseconds write_timeout_;
  std::vector<char> input_;
  std::string output_;

  std::vector<std::shared_ptr<Connection>> connections_;  ///< By slot; null where free.
  std::vector<Instant> dues_;                             ///< By slot, so that a tick reads no idle connection.
  std::vector<std::uint32_t> free_slots_;
  std::vector<std::uint32_t> closed_slots_;  ///< Freed at the end of the turn.
  std::vector<std::uint32_t> urgent_;
  std::vector<std::uint32_t> flushing_;
  std::vector<std::uint32_t> gathered_;  ///< For the next round.
  std::vector<std::uint32_t> starved_;   ///< For the next tick.
  std::vector<std::uint32_t> round_;
  std::size_t round_written_ = 0;
  Instant gave_way_at_;
  bool turn_requested_ = false;
};

}  // namespace ramen
