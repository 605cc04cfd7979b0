#include "notices.hpp"

#include <algorithm>

namespace ramen::test::simulation {

void Notices::add(const Notice& notice) {
  if (!find(notice.message->index)) notices_.push_back(notice);
  if (!are_too_many()) return;
  for (Notice& each : notices_) each.may_be_gap = true;
}

Notices::Notice* Notices::find(std::size_t index) {
  const auto found = std::ranges::find(notices_, index, [](const Notice& each) { return each.message->index; });
  return found == notices_.end() ? nullptr : &*found;
}

void Notices::open() {
  for (Notice& notice : notices_) notice.is_sent = false;
}

void Notices::void_numbers() {
  open();
  for (Notice& notice : notices_) notice.seq = 0;
}

void Notices::void_numbers_below(Seq seq) {
  for (Notice& notice : notices_) {
    if (!notice.is_sent && notice.seq < seq) notice.seq = 0;
  }
}

void Notices::ack(Seq seq, const Knowledge& knowledge, std::string_view name) {
  std::erase_if(notices_, [&](const Notice& notice) {
    if (notice.seq == 0 || notice.seq > seq) return false;
    require(knowledge.knows_withdrawn(*notice.message) || knowledge.covers(notice.at),
            "{}'s ack of {} covers the withdrawal of m{}, which it has not seen", name, seq, notice.message->index);
    gone_.push_back(notice);
    return true;
  });
}

void Notices::pass_over(Time now, const std::function<bool(Moment)>& covers, std::string_view name) {
  std::erase_if(notices_, [&](const Notice& notice) {
    if (notice.is_sent) return false;
    const bool has_lapsed = notice.may_lapse && notice.message->expires_at <= now;
    const bool is_excused = !notice.is_owed || has_lapsed || (notice.may_be_gap && covers(notice.at));
    require(is_excused && !notice.was_sent, "{} was not told that m{} is withdrawn", name, notice.message->index);
    gone_.push_back(notice);
    return true;
  });
}

void Notices::crash(const std::function<bool(Notice&)>& revise) {
  std::vector<Notice> before = std::exchange(notices_, {});
  for (const Notice& notice : gone_) before.push_back({notice.message, notice.at});
  gone_.clear();
  for (Notice& notice : before) {
    notice.was_sent = false;
    if (revise(notice)) add(notice);
  }
  void_numbers();
}

}  // namespace ramen::test::simulation
