#include "gateway/redis/routing.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace ramen::redis {

Routing::Routing(const HostPort& seed) : addresses_{seed}, by_address_{{seed.text(), 0}}, primaries_(slot_count) {}

/// A node that does not know its own address gives none.
Routing::NodeId Routing::node_at(HostPort address, NodeId teller) {
  if (address.host.empty() || address.host == "?") address.host = addresses_[teller].host;
  const auto [entry, is_new] = by_address_.try_emplace(address.text(), static_cast<NodeId>(addresses_.size()));
  if (is_new) addresses_.push_back(std::move(address));
  return entry->second;
}

Routing::NodeId Routing::assign(std::size_t slot, NodeId primary) {
  if (std::exchange(primaries_[slot], primary) != primary) ++version_;
  return primary;
}

std::vector<Slot> Routing::slot_of_each_primary() const {
  std::vector<Slot> slots;
  std::set<std::optional<NodeId>> seen;
  for (std::size_t slot = 0; slot < slot_count; ++slot) {
    if (seen.insert(primaries_[slot]).second) slots.push_back(static_cast<Slot>(slot));
  }
  return slots;
}

Routing::Decision Routing::on_refusal(NodeId node, Slot slot, const Refusal& refusal, int redirections) {
  using Action = Decision::Action;
  using Kind = Refusal::Kind;
  const bool may_follow = redirections < most_redirections;
  if (refusal.kind == Kind::ask && may_follow) return {Action::resend_asking, node_at(refusal.target, node)};
  if (refusal.kind == Kind::moved && may_follow) {
    suspect_slots();
    return {Action::resend, assign(slot, node_at(refusal.target, node))};
  }
  if (refusal.kind == Kind::exists) return {Action::succeed, node};
  // A new connection loads the functions again, and the name may by now lead to another primary.
  const bool needs_new_connection = refusal.kind == Kind::read_only || refusal.kind == Kind::no_function;
  if (needs_new_connection || refusal.kind == Kind::cluster_down) suspect_slots();
  // A lookup may be on that connection, and under steady refusals would never get its answer.
  return {needs_new_connection && !is_looking_up_ ? Action::reconnect_and_fail : Action::fail, node};
}

std::optional<Routing::NodeId> Routing::start_lookup(Instant now) {
  if (std::exchange(is_looking_up_, true)) return std::nullopt;
  is_suspect_ = false;
  last_lookup_ = now;
  return askable_[next_asked_ % askable_.size()];
}

std::optional<Routing::NodeId> Routing::start_lookup_if_due(Instant now) {
  using namespace std::chrono_literals;
  if (is_looking_up_ || now - last_lookup_ < (is_suspect_ ? 200ms : 5s)) return std::nullopt;
  // A node that is cut off from the others goes on answering with what it knew, so another is asked.
  if (is_suspect_) ++next_asked_;
  return start_lookup(now);
}

void Routing::on_cluster(NodeId asked, const std::vector<Range>& ranges) {
  // A node that has been reset knows no others, and they must not be forgotten for it.
  if (ranges.empty()) return on_lookup_failed();
  std::set<NodeId> primaries;
  std::set<NodeId> members;
  for (const Range& range : ranges) {
    if (range.nodes.empty()) continue;
    const NodeId primary = *primaries.insert(node_at(range.nodes.front(), asked)).first;
    for (const HostPort& address : range.nodes) members.insert(node_at(address, asked));
    for (auto slot = range.first; slot <= range.last && slot < slot_count; ++slot) assign(slot, primary);
  }
  primary_count_ = primaries.size();
  is_single_server_ = false;
  askable_.resize(1);
  askable_.insert(askable_.end(), members.begin(), members.end());
  is_looking_up_ = false;
}

void Routing::on_single_server(NodeId asked, const std::optional<HostPort>& its_primary) {
  const NodeId primary = its_primary ? node_at(*its_primary, asked) : asked;
  for (std::size_t slot = 0; slot < slot_count; ++slot) assign(slot, primary);
  is_single_server_ = true;
  primary_count_ = 1;
  is_looking_up_ = false;
}

void Routing::on_lookup_failed() {
  is_looking_up_ = false;
  suspect_slots();
}

}  // namespace ramen::redis
