#pragma once

#include "client.hpp"
#include "operator.hpp"
#include "publisher.hpp"

namespace ramen::test::simulation {

/// The gateway over all the lives of its process, with its clients. It keeps the users' models in step with it.
class Gateway {
 public:
  Gateway(World& world, Disk& disk, const Limits& limits);

  Node& node() { return *node_; }
  std::deque<Client>& clients() { return clients_; }
  UserModel& user_of(const Client& client) { return users_.at(client.key().user); }

  /// How many messages may still be kept for their users' new devices, or by their topics.
  std::size_t most_kept() const;

  bool retains() const { return publisher_.retains(); }
  void publish(std::string_view topic = {}) { publisher_.publish(*node_, topic); }
  void withdraw() { publisher_.withdraw(*node_); }
  void look_up_recent();
  void list_retained(const std::string& topic);

  /// From the start, or after a recent message, or after an id that the gateway never gave.
  Replay some_replay();
  void erase(UserModel& user) { simulation::erase(world_, *node_, disk_, user); }

  /// `meanwhile` runs when the retention has the batch, and no loop has.
  void commit(const std::function<void()>& meanwhile = [] {});

  /// Checks that all fallbacks have come that were due, and accepted before `moment`.
  void check_fallbacks(Moment moment);

  /// Lets the loops and the writer work until nothing is left for them.
  void settle();
  void pass(Duration time);
  void tick(std::size_t shard, std::size_t times);
  void tick_all(std::size_t times);

  /// Gives the models what the loops have taken in. It must follow anything that may have called a store.
  void follow();

  void damage_payload();
  void set_failing(bool is_failing);
  void back_up();

  // Each of these ends the process, and starts another.
  void crash();
  void stop(bool may_crash);
  void go_back();

  /// Stops cleanly, and counts what is left on the disk before starting again.
  Disk::Counts count_stored();

 private:
  using Users = std::map<std::string, UserModel>;

  bool try_to_stop(bool may_crash);
  void end(bool is_clean);
  void start_node();

  World& world_;
  Disk& disk_;
  const Limits& limits_;
  RetainedModel retained_{limits_};
  RetainedModel backed_up_retained_{limits_};
  Users users_;
  std::optional<Users> backed_up_users_;
  Publisher publisher_;
  std::optional<Node> node_;
  std::deque<Client> clients_;  ///< After `node_`, which their connections must not outlive.
  bool is_failing_ = false;
};

}  // namespace ramen::test::simulation
