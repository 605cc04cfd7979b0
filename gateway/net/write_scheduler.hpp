#pragma once

#include <cstdint>
#include <vector>

#include "gateway/base/clock.hpp"

namespace ramen {

/// Decides which of a loop's connections are written in each turn. A write costs much the same whatever it carries. So
/// the connections with news are written as a round, a slice of time in each turn, and the loop does its other work
/// between: under load, messages gather for those still in line, and a quiet loop never waits.
class WriteScheduler {
 public:
  /// A connection's small number.
  using Slot = std::uint32_t;

  class Host {
   public:
    virtual Instant now() = 0;

    /// It may call `add` and `remove`.
    virtual void write(Slot slot) = 0;

    /// Have `run_turn` called after the loop's other work.
    virtual void request_turn() = 0;

   protected:
    ~Host() = default;
  };

  static constexpr std::chrono::milliseconds slice{1};

  /// However busy the loop is, a round ends once it has waited this long for other work.
  static constexpr std::chrono::milliseconds longest_delay{200};

  explicit WriteScheduler(Host& host) : host_(host) {}

  /// Has the slot written: in the next turn if `urgent`, and otherwise in a round. Asking twice gives one write.
  void add(Slot slot, bool urgent);

  /// Cancels the slot's writes, so that it can be reused.
  void remove(Slot slot);

  void run_turn();

 private:
  struct Waits {
    bool urgently = false;
    bool for_round = false;
  };

  void continue_round();
  void write_if(bool Waits::* waits, Slot slot);

  Host& host_;
  std::vector<Waits> waits_;  ///< By slot. The lists below may also hold slots that no longer wait.
  std::vector<Slot> urgent_;
  std::vector<Slot> urgent_now_;
  std::vector<Slot> next_round_;
  std::vector<Slot> round_;
  std::size_t round_written_ = 0;
  Instant last_write_;
};

}  // namespace ramen
