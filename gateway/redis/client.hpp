#pragma once

#include <map>
#include <memory>
#include <vector>

#include "gateway/redis/node.hpp"
#include "gateway/redis/routing.hpp"

namespace ramen::redis {

/// One loop's way to a Redis or a Redis Cluster; it finds out which. It follows redirections and failovers, and never
/// repeats a command that may have been carried out. Destroying it calls nothing back, and must not be done
/// from one of its callbacks.
class Client {
 public:
  Client(Loop& loop, Server server);

  /// Sends `command` to the primary that has `key`. `done` may be empty. Creating what exists counts as success.
  void call(std::string_view key, Command command, OnReply done, Safety safety = Safety::primary) {
    call(slot_of(key), std::move(command), std::move(done), safety);
  }
  void call(Slot slot, Command command, OnReply done, Safety safety = Safety::primary);

  std::vector<Slot> slot_of_each_primary() const { return routing_.slot_of_each_primary(); }

  /// Null while that is not known.
  const Node* primary_of(std::string_view key);
  std::size_t primary_count() const { return routing_.primary_count(); }
  bool is_primary(const Node& node) const;
  bool is_single_server() const { return routing_.is_single_server(); }
  std::uint64_t routing_version() const { return routing_.version(); }

  // Within a `done` that has a reply.

  const Node* answering() const { return answering_.node; }

  /// Whether that node is taking over the slot, and has the key already.
  bool was_asked() const { return answering_.was_asked; }

  /// False if it was to wait for a replica if able, and none has it.
  bool is_confirmed() const { return answering_.is_confirmed; }

  /// Keeps the reply good for as long as this exists.
  OwnedReply keep_reply() const { return answering_.reply; }

  /// For a redirection that `node` gave on another connection than this client's.
  void follow(const Node& node, const Refusal& moved);

  /// Has the slots looked up again soon.
  void suspect_slots() { routing_.suspect_slots(); }

  bool is_idle() const;
  const Server& server() const { return server_; }

 private:
  struct Call {
    Slot slot;
    Command command;
    OnReply done;
    Safety safety;
    Safety link = Safety::primary;  ///< That it was last sent on.
    int redirections = 0;
    bool was_asked = false;
  };

  struct Answering {
    const Node* node = nullptr;
    OwnedReply reply;
    bool was_asked = false;
    bool is_confirmed = true;
  };

  using NodeId = Routing::NodeId;

  Node& node(NodeId id);
  NodeId id_of(const Node& node) const;
  void send(NodeId id, const std::shared_ptr<Call>& call);
  void on_refusal(NodeId id, const std::shared_ptr<Call>& call, Reply refusal);
  void ask_slots(std::optional<NodeId> asked);
  void ask_role(NodeId asked);
  void fail_lookup(const Error& error);
  void send_unrouted(const Error& otherwise);
  void tick();

  Loop& loop_;
  Server server_;
  Routing routing_;
  std::map<NodeId, Node> nodes_;                 ///< Those that have been used.
  std::vector<std::shared_ptr<Call>> unrouted_;  ///< They wait for a lookup.
  Answering answering_;
  std::string followed_;  ///< The primary that a demoted server last named.
  Timer ticker_;
};

}  // namespace ramen::redis
