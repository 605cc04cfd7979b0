#pragma once

#include <map>
#include <memory>
#include <vector>

#include "gateway/redis/node.hpp"

namespace ramen::redis {

/// One loop's way to a Redis or a Redis Cluster; it finds out which. It follows redirections and failovers, and never
/// repeats a command that may have been carried out. Destroying it calls nothing back.
class Client {
 public:
  Client(Loop& loop, Server server);

  /// Sends `command` to the primary that has `key`. `done` may be empty, and is never called from within this.
  void call(std::string_view key, Command command, OnReply done, Safety safety = Safety::primary) {
    call(slot_of(key), std::move(command), std::move(done), safety);
  }
  void call(Slot slot, Command command, OnReply done, Safety safety = Safety::primary);

  /// Slots whose primary is not known count as one more primary.
  std::vector<Slot> slot_of_each_primary() const;

  /// Null while that is not known.
  const Node* primary_of(std::string_view key) const { return primaries_[slot_of(key)]; }
  std::size_t primary_count() const { return primary_count_; }

  /// Within a `done` that has a reply: the node that gave it.
  const Node* answering() const { return answering_; }

  /// Has the slots looked up again soon.
  void suspect_slots() { slots_suspect_ = true; }

  bool is_idle() const;
  const Server& server() const { return server_; }

 private:
  struct Call {
    Slot slot;
    Command command;
    OnReply done;
    Safety safety;
    int redirections = 0;
  };

  Node& node_at(HostPort address, const Node& teller);
  void route(const std::shared_ptr<Call>& call);
  void send(Node& node, const std::shared_ptr<Call>& call);
  void on_refusal(Node& node, const std::shared_ptr<Call>& call, std::string_view refusal);
  void discover();
  void read_slots(Node& asked, Reply ranges);
  void ask_role(Node& asked);
  void finish_discovery(const std::optional<Error>& error);
  void tick();

  Loop& loop_;
  Server server_;
  std::map<std::string, Node> nodes_;
  std::vector<Node*> primaries_;  ///< By slot.
  std::size_t primary_count_ = 0;
  std::vector<Node*> informants_;  ///< Whom to ask for the slots; the first is the seed.
  std::size_t next_informant_ = 0;
  std::vector<std::shared_ptr<Call>> unrouted_;
  const Node* answering_ = nullptr;
  bool discovering_ = false;
  bool slots_suspect_ = true;
  Instant last_discovery_;
  Timer ticker_;
};

}  // namespace ramen::redis
