#pragma once

#include <deque>

#include "node.hpp"
#include "user_model.hpp"

namespace ramen::test::simulation {

/// A device that keeps to the protocol, the bad network that it is on, and the gateway's end of its connection.
/// Each step does nothing where it does not apply.
class Client {
 public:
  Client(World& world, UserModel& user, DeviceKey key);
  ~Client();

  const DeviceKey& key() const { return key_; }

  // What the device does.

  /// Gives up on any connection that it has, which the gateway may still think alive. No `new_topics` leaves them.
  /// It asks only for those that it may have.
  void connect(Node& node, std::optional<TopicSet> new_topics, const Token& token = {},
               const std::optional<Replay>& replay = {});
  void renew(Node& node, const TopicSet& token);
  void change_topics(Node& node, TopicChange::Kind kind, const std::string& topic,
                     const std::optional<Replay>& replay = {});
  void handle(std::size_t most);
  void send_ack();
  void restart_at_zero();

  /// Connects with a number far above any that it was given, as if the gateway had lost its state.
  void connect_with_foreign_number(Node& node);

  /// Connects with its number and another mailbox's epoch, if it uses epochs.
  void connect_with_foreign_epoch(Node& node);

  // What the network does.

  /// Loses what is on its way down, and all that the gateway writes on this connection from now on.
  void cut();

  /// Any one of the acks on their way, however old.
  void deliver_ack(Node& node);
  void lose_ack();

  // What the gateway does.

  void write(std::size_t most);
  void disconnect();

  /// Before the node is destroyed. What it wrote may still arrive, and acks on their way reach the next node.
  void on_node_end();

  bool connected() const;

  /// Whether the gateway has opened its connection and has said that it has nothing to write.
  bool caught_up() const;

 private:
  class Connection;

  const Routing::Device* known() const { return user_.routing().find(key_.name.device); }
  EagerMailbox* mailbox() { return user_.mailbox(key_.name.device); }
  EagerMailbox::Context context() const { return {user_.routing(), knowledge_}; }
  TopicSet topics() const { return known() ? known()->own : TopicSet(); }
  const TopicSet& grants() const { return user_.routing().grants(); }
  void note_replay(const std::optional<Replay>& replay);
  void send_volatile(const Delivery& delivery);
  void send_topics(const DeviceTopics& said);
  bool is_wrong(const std::string& epoch) const;
  void check_epoch(Moment era, const std::string& epoch);
  std::optional<Ack> take_ack();

  World& world_;
  UserModel& user_;
  DeviceKey key_;
  std::string name_;
  bool uses_epochs_;
  std::string epoch_;
  Seq handled_ = 0;
  Knowledge knowledge_;
  std::map<Moment, std::string> epochs_;  ///< All that the gateway has named, by era.
  Moment last_era_ = 0;                   ///< Of its latest connection.
  std::unique_ptr<Connection> connection_;
  std::optional<std::string> hello_in_flight_;
  std::deque<Sent> in_flight_;
  std::vector<Ack> acks_in_flight_;
};

}  // namespace ramen::test::simulation
