#include "core/shared/replay.hpp"

#include <algorithm>

namespace ramen::shared {

/// A receipt is due when its message expires. Otherwise a replay only frees memory, and is worth its work once half of
/// the entries have expired. A long log waits longer between two.
Tidied tidied(UserState state, std::span<const std::shared_ptr<const Message>> entries, Time now) {
  Tidied result;
  result.summary.state = std::move(state);
  const std::vector<Position> members = result.summary.members();
  std::vector<Time> expiries;
  for (const auto& message : entries) {
    if (!std::ranges::binary_search(members, message->position)) {
      result.trash.push_back(message->position);
      continue;
    }
    result.size += weight_of(*message);
    result.has_receipts = result.has_receipts || message->receipt;
    if (message->receipt) result.due = std::min(result.due, message->expires_at);
    expiries.push_back(message->expires_at);
  }
  if (!expiries.empty()) {
    const auto middle = expiries.begin() + static_cast<std::ptrdiff_t>((expiries.size() - 1) / 2);
    std::ranges::nth_element(expiries, middle);
    result.due = std::max(std::min(result.due, *middle), now + std::chrono::seconds(1 + expiries.size() / 8192));
  }
  return result;
}

std::span<const std::shared_ptr<const Message>> entries_after(const Entries& entries, Position position) {
  return {std::ranges::upper_bound(entries, position, {}, [](const auto& each) { return each->position; }),
          entries.end()};
}

Position needed_after(const DeviceState& state, Position since, const DeviceState::List* list) {
  Position after = std::max(since, std::ranges::min(state.passed));
  if (!list) return after;
  for (const auto& item : list->items) after = std::min(after, item.position - 1);
  return after;
}

}  // namespace ramen::shared
