#include "gateway/net/connection_set.hpp"

#include "gateway/base/log.hpp"

namespace ramen {

ConnectionSet::ConnectionSet(Loop& loop, const Budget& budget, std::chrono::microseconds write_timeout)
    : loop_(loop), budget_(budget), write_timeout_(write_timeout), input_(64 * 1024UL) {}

void ConnectionSet::add(std::shared_ptr<Connection> connection) {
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
  closed_slots_.push_back(connection.slot_);
  request_turn();
}

void ConnectionSet::enlist(Connection& connection, bool urgent) {
  (urgent ? urgent_ : gathered_).push_back(connection.slot_);
  request_turn();
}

void ConnectionSet::request_turn() {
  if (!std::exchange(turn_requested_, true)) loop_.post([this] { end_turn(); });
}

/// Answers go first, so that publishers are preparing their next requests while the streams are written.
void ConnectionSet::end_turn() {
  turn_requested_ = false;
  flushing_.clear();
  flushing_.swap(urgent_);
  for (const auto slot : flushing_) flush(slot, &Connection::urgent_);
  continue_round();

  for (const auto slot : std::exchange(closed_slots_, {})) {
    connections_[slot].reset();
    free_slots_.push_back(slot);
  }
}

/// A write costs much the same whatever it carries. So a round is written a slice at a time, and the loop does its
/// other work between: under load, messages gather for those still in line, and a quiet loop never waits.
void ConnectionSet::continue_round() {
  constexpr auto slice = std::chrono::milliseconds(1);
  // However busy the loop is, a round ends once it has given way for this long.
  constexpr auto patience = std::chrono::milliseconds(200);

  if (round_.empty() && gathered_.empty()) return;
  const Instant start = instant_now();
  if (round_.empty()) {
    round_.swap(gathered_);
    round_written_ = 0;
    gave_way_at_ = start;
  }
  const auto owed = round_written_ + static_cast<std::size_t>(std::ssize(round_) * (start - gave_way_at_) / patience);
  do {
    flush(round_[round_written_++], &Connection::gathered_);
    gave_way_at_ = instant_now();
  } while (round_written_ < round_.size() && (round_written_ < owed || gave_way_at_ < start + slice));

  if (round_written_ == round_.size()) round_.clear();
  if (!round_.empty() || !gathered_.empty()) request_turn();
}

void ConnectionSet::flush(std::uint32_t slot, bool Connection::* listed) {
  // The slot may have been freed or reused since.
  Connection* connection = connections_[slot].get();
  if (connection && std::exchange(connection->*listed, false)) connection->flush();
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
  for (const auto& connection : std::vector(connections_)) {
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
