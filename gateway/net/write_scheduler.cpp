#include "gateway/net/write_scheduler.hpp"

#include <utility>

#include "core/assert.hpp"

namespace ramen {

void WriteScheduler::add(Slot slot, bool urgent) {
  if (slot >= waits_.size()) waits_.resize(slot + std::size_t{1});
  Waits& waits = waits_[slot];
  if (waits.urgently || (waits.for_round && !urgent)) return;
  (urgent ? urgent_ : next_round_).push_back(slot);
  (urgent ? waits.urgently : waits.for_round) = true;
  host_.request_turn();
}

void WriteScheduler::remove(Slot slot) {
  if (slot < waits_.size()) waits_[slot] = {};
}

/// Answers are urgent, so publishers are preparing their next requests while the streams are written.
void WriteScheduler::run_turn() {
  urgent_now_.clear();
  urgent_now_.swap(urgent_);
  for (const Slot slot : urgent_now_) write_if(&Waits::urgently, slot);
  continue_round();
}

void WriteScheduler::continue_round() {
  if (round_.empty() && next_round_.empty()) return;
  const Instant start = host_.now();
  if (round_.empty()) {
    round_.swap(next_round_);
    round_written_ = 0;
    last_write_ = start;
  }
  RAMEN_ASSERT(round_written_ < round_.size() && last_write_ <= start);
  // The longer the other work took, the larger the part of the round that is written now.
  const auto owed =
      round_written_ + static_cast<std::size_t>(std::ssize(round_) * (start - last_write_) / longest_delay);
  do {
    write_if(&Waits::for_round, round_[round_written_++]);
    last_write_ = host_.now();
  } while (round_written_ < round_.size() && (round_written_ < owed || last_write_ < start + slice));
  if (round_written_ == round_.size()) round_.clear();
  if (!round_.empty() || !next_round_.empty()) host_.request_turn();
}

void WriteScheduler::write_if(bool Waits::* waits, Slot slot) {
  RAMEN_ASSERT(slot < waits_.size());
  if (std::exchange(waits_[slot].*waits, false)) host_.write(slot);
}

}  // namespace ramen
