#include "gateway/net/connection_set.hpp"

#include "core/assert.hpp"
#include "gateway/base/log.hpp"
#include "gateway/net/connection.hpp"

namespace ramen {

ConnectionSet::ConnectionSet(Loop& loop, const Budget& budget, Duration write_timeout)
    : loop_(loop), budget_(budget), write_timeout_(write_timeout), input_(64 * 1024UL) {}

void ConnectionSet::add(std::unique_ptr<Connection> connection) {
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<std::uint32_t>(connections_.size()));
    connections_.emplace_back();
    dues_.push_back(Instant::max());
  }
  connection->slot_ = free_slots_.back();
  free_slots_.pop_back();
  connections_[connection->slot_] = std::move(connection);
}

void ConnectionSet::remove(Connection& connection) {
  dues_[connection.slot_] = Instant::max();
  scheduler_.remove(connection.slot_);
  closed_slots_.push_back(connection.slot_);
  request_turn();
}

void ConnectionSet::request_turn() {
  if (!std::exchange(turn_requested_, true)) loop_.post(lifetime_.guard([this] { end_turn(); }));
}

void ConnectionSet::end_turn() {
  turn_requested_ = false;
  scheduler_.run_turn();
  for (const Slot slot : std::exchange(closed_slots_, {})) {
    RAMEN_ASSERT(connections_[slot] != nullptr);
    Connection& connection = *connections_[slot];
    if (connection.close_reason_) log::contain([&] { connection.on_closed(*connection.close_reason_); });
    connections_[slot].reset();
    free_slots_.push_back(slot);
  }
}

void ConnectionSet::tick() {
  const Instant now = instant_now();
  for (std::size_t slot = 0; slot < dues_.size(); ++slot) {
    if (dues_[slot] <= now) {
      Connection& connection = *connections_[slot];
      if (!log::contain([&] { connection.on_tick(now); })) connection.close(CloseReason::overloaded);
    }
  }
  if (const bool is_congested = budget_.is_congested(); is_congested || budget_.has_crowd()) {
    for (const auto& connection : connections_) {
      if (connection && (is_congested || !connection->is_seated())) connection->shed_if_stalled(now);
    }
  }
  for (const auto slot : std::exchange(starved_, {})) {
    Connection* connection = connections_[slot].get();
    if (connection && std::exchange(connection->starved_, false)) connection->wake(false);
  }
}

template <class Visit>
void ConnectionSet::for_each_open(Visit visit) {
  for (const auto& connection : connections_) {
    if (connection && connection->state_ != Connection::State::closed) visit(*connection);
  }
}

void ConnectionSet::on_keys_changed() {
  for_each_open([](Connection& connection) { connection.on_keys_changed(); });
}

void ConnectionSet::drain() {
  for_each_open([](Connection& connection) { connection.on_drain(); });
}

void ConnectionSet::close_all() {
  for_each_open([](Connection& connection) { connection.close(CloseReason::shutdown); });
}

}  // namespace ramen
