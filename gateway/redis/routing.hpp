#pragma once

#include <algorithm>
#include "core/text.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/redis/command.hpp"
#include "gateway/redis/refusal.hpp"

namespace ramen::redis {

/// What a client knows of where each slot is, and what it does when a node disagrees. It has no socket or clock.
class Routing {
 public:
  /// Nodes are numbered as they become known, from the seed at 0, and are never forgotten.
  using NodeId = std::uint32_t;

  /// A row of the answer to `CLUSTER SLOTS`.
  struct Range {
    std::size_t first;
    std::size_t last;
    std::vector<HostPort> nodes;  ///< The primary, and then its replicas.
  };

  /// What to do with a command that was refused.
  struct Decision {
    enum class Action : std::uint8_t {
      resend,
      resend_asking,  ///< After `ASKING`.
      succeed,
      fail,
      reconnect_and_fail,
    };

    Action action;
    NodeId node;
  };

  static constexpr int most_redirections = 16;

  explicit Routing(const HostPort& seed);

  const HostPort& address_of(NodeId node) const { return addresses_[node]; }
  std::optional<NodeId> primary_of(Slot slot) const { return primaries_[slot]; }
  std::size_t primary_count() const { return primary_count_; }
  bool is_primary(NodeId node) const { return std::ranges::find(primaries_, node) != primaries_.end(); }
  bool is_single_server() const { return is_single_server_; }

  /// Rises whenever a slot has another primary.
  std::uint64_t version() const { return version_; }

  /// Slots whose primary is not known count as one more primary.
  std::vector<Slot> slot_of_each_primary() const;

  /// `redirections` is how often the command has been sent on already.
  Decision on_refusal(NodeId node, Slot slot, const Refusal& refusal, int redirections);

  /// Has the slots looked up again soon.
  void suspect_slots() { is_suspect_ = true; }

  /// Gives the node to ask where the slots are, unless one is being asked.
  std::optional<NodeId> start_lookup(Instant now);

  /// The same, if it is time to ask again.
  std::optional<NodeId> start_lookup_if_due(Instant now);

  // Each of these ends a lookup.
  void on_cluster(NodeId asked, const std::vector<Range>& ranges);
  /// `its_primary` is given if the server has become a replica.
  void on_single_server(NodeId asked, const std::optional<HostPort>& its_primary);
  void on_lookup_failed();

 private:
  NodeId node_at(HostPort address, NodeId teller);
  NodeId assign(std::size_t slot, NodeId primary);

  std::vector<HostPort> addresses_;
  TextMap<NodeId> by_address_;
  std::vector<std::optional<NodeId>> primaries_;  ///< By slot.
  std::size_t primary_count_ = 0;
  std::vector<NodeId> askable_{0};  ///< The seed, and the cluster's members.
  std::size_t next_asked_ = 0;
  std::uint64_t version_ = 0;
  bool is_single_server_ = false;
  bool is_looking_up_ = false;
  bool is_suspect_ = true;
  Instant last_lookup_;
};

}  // namespace ramen::redis
