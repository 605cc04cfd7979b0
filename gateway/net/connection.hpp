#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/budget.hpp"
#include "core/delivery.hpp"
#include "core/limits.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/net/loop.hpp"
#include "gateway/net/socket.hpp"

namespace ramen {

class ConnectionSet;

/// A socket on a loop, written at most once in a turn. An idle one owns no buffer and no timer. What it holds is
/// charged to its account. An exception from one of its handlers closes it, and no other. It writes by hand, since
/// Beast would make a system call for each message, which leaves 3% of the fan-out rate (docs/performance.md).
class Connection : Watch::Watcher {
 public:
  /// The most that `fill` should add. What is written beyond the kernel's room can no longer be overtaken.
  static constexpr std::size_t chunk_bytes = 32 * kib;

  Connection(ConnectionSet& set, Socket socket, std::shared_ptr<Account> account);
  virtual ~Connection() = default;

  /// Asks it to end, because the gateway is stopping.
  virtual void on_drain() = 0;

  /// A key may have gone.
  virtual void on_keys_changed() {}

 protected:
  virtual void on_data(std::string_view bytes) = 0;

  /// The peer will send no more.
  virtual void on_input_end() { close(CloseReason::closed); }

  /// The socket can take more: append to `out`. Returns whether there is more still.
  virtual bool fill(std::string& /*out*/) { return false; }

  /// Everything was written.
  virtual void on_written() {}

  /// The time given to `set_due` has come.
  virtual void on_due() = 0;

  /// The peer has read nothing for the write timeout.
  virtual void on_slow() { close(CloseReason::slow); }

  /// Memory is short: closes it if it holds some and has made no progress for a moment.
  virtual void shed_if_stalled(Instant now);

  /// Called once, and never from within another call.
  virtual void on_closed(CloseReason /*reason*/) {}

  /// Queues bytes ahead of anything that `fill` will give.
  void send(std::string_view bytes);

  /// Asks for `fill` to be called: in this turn if `urgent`, and otherwise with the next round of writes.
  void wake(bool urgent);

  /// Has `fill` and `on_written` called again at the next tick, for want of room in the account.
  void wait_for_room();

  /// Writes what was sent, and closes once the peer has had time to read it.
  void finish(CloseReason reason);
  void close(CloseReason reason);

  /// Gives up the socket, with nothing unsent, and ends without `on_closed`.
  Socket release();

  void set_due(Instant due);
  void pause_reading() { paused_ = true; }
  void resume_reading();

  /// Once input has ended: a peer that has gone altogether answers the next write with a reset.
  void close_on_reset() { watch_->wait_failed(); }

  const std::shared_ptr<Account>& account() const { return account_; }

  /// Counts it against `--max-connections`, and charges `account` from now on. Nothing may be unsent.
  /// Throws as `Account::take_seat` does.
  void seat(std::shared_ptr<Account> account);
  bool is_seated() const { return socket_.seat.amount() > 0; }

  /// Whether the peer has room for more, or has made some within the last second.
  bool is_peer_reading() const;

  bool is_open() const { return state_ == State::open; }
  bool is_blocked() const { return blocked_; }
  std::size_t unsent_bytes() const { return unsent_.size() - unsent_start_; }
  const Address& peer() const { return socket_.peer; }

  Lifetime lifetime_;

 private:
  friend class ConnectionSet;
  enum class State : std::uint8_t { open, finishing, lingering, closed };

  template <class Work>
  void guarded(Work work);

  void on_readable() override;
  void read();
  void on_writable() override;
  void on_failed() override { close(CloseReason::closed); }
  void on_tick(Instant now);
  void flush();
  void write_all();
  void charge_unsent();
  bool write_unsent();
  std::size_t write(std::string_view bytes);
  void queue(std::string_view bytes);
  void fail(Socket::Outcome outcome);
  void schedule();

  ConnectionSet& set_;
  std::uint32_t slot_ = 0;
  State state_ = State::open;
  std::optional<CloseReason> close_reason_;  ///< None while it is open, and after `release`.
  bool starved_ = false;                     ///< It is on the set's list for the next tick.
  bool blocked_ = false;                     ///< The kernel has no room.
  bool paused_ = false;
  bool read_wants_write_ = false;
  Instant due_ = Instant::max();
  Instant last_progress_;  ///< While it has something unsent.
  std::string unsent_;
  std::size_t unsent_start_ = 0;
  std::shared_ptr<Account> account_;
  Charge unsent_charge_;
  Socket socket_;
  std::optional<Watch> watch_;
};

}  // namespace ramen
