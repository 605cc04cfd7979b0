#pragma once

#include "promises.hpp"

namespace ramen::test::simulation::cluster {

/// A device that keeps to the protocol and uses epochs, its bad network, and the gateways' ends of its connections.
/// Each request goes to any gateway.
class Client {
 public:
  Client(const Scene& scene, DeviceKey key)
      : promises(scene, std::move(key)), scene_(scene), timeline_(scene.timeline) {}

  /// Leaves any connection that it has, which its gateway may still think alive. No `topics` leaves them.
  void connect(const std::optional<TopicSet>& topics, std::optional<AskedReplay> replay = {});
  void change_topics(TopicChange::Kind kind, const std::string& topic, std::optional<AskedReplay> replay = {});
  void ack();

  /// Loses what is on its way down. The gateway may learn of it at once, later, or not until `close_left`.
  void leave();

  // What an operator does.
  void report();
  void forget();

  /// Closes the connections that it has left.
  void close_left();
  void on_killed(const Gateway& gateway);

  /// The gateway of the connection that it believes in, or null.
  const Gateway* gateway() const { return current_ && current_->is_attached() ? &current_->gateway : nullptr; }

  /// Whether that gateway has the lease on its device.
  bool has_lease() const { return stored().lease().starts_with(gateway()->storage.loop_id()); }

  /// As its connection was last told.
  const TopicSet& granted() const { return current_->granted; }

  /// How many of its connections a gateway still serves.
  std::size_t attached() const;

  Promises promises;

 private:
  /// Stands in for a transport. Like one, it takes only after it is told to, so a lost wake-up shows as a lost message.
  struct Connection final : Receiver {
    Connection(Client& its_client, Gateway& its_gateway);

    bool is_attached() const { return feed && is_open && !has_ended; }

    void on_ready(bool urgent) override;
    bool is_reading() const override { return reads; }
    void on_topics_changed(const std::string& user, const DeviceTopics& topics) override;
    void on_detached(CloseReason reason) override;

    Client& client;
    Gateway& gateway;
    Link down;
    Duration write_delay;
    bool reads;
    bool is_open = false;
    bool has_ended = false;
    bool is_write_due = false;
    Interest::Change* change = nullptr;
    TopicSet granted;
    Stream stream;
    std::unique_ptr<Feed> feed;
  };

  /// The messages that an ack is for.
  using Covered = std::vector<Written>;

  /// Empty if there is none.
  shared::StoredDevice stored() const;

  Covered cover(Seq seq);
  void on_acked(const Covered& covered, bool is_connect);
  void on_opened(Connection& connection, const Opened& opened);
  void write(Connection& connection);
  void close(Connection& connection, Duration delay);
  void note_replay(Interest::Change& change, const std::optional<AskedReplay>& replay) const;
  void on_refused(Interest::Change& change, const Error& error);
  void check_refusal(const Error& error) const;

  const Scene& scene_;
  Timeline& timeline_;
  std::deque<Connection> connections_;
  Connection* current_ = nullptr;
  std::string epoch_;
  std::vector<Written> handled_{1};  ///< In this epoch, in order, after one with no number.
};

}  // namespace ramen::test::simulation::cluster
