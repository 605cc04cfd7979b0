#pragma once

#include "client.hpp"

namespace ramen::test::simulation::cluster {

/// A user with some devices, and what a backend does to all of them: grants, and erasing.
class Person {
 public:
  Person(const Scene& scene, std::string user, std::span<const DeviceName> devices);

  // Each is repeated until it succeeds, and only then runs any `then`.
  void grant(const std::string& topic);
  void take_back(const std::string& topic, const Task& then = {});
  void erase();

  /// Whether the user may have been erased since the message was posted.
  bool may_have_erased(const Posted& message) const;

  /// The first erasure that was asked for after the message was accepted, and has been answered. Or null.
  const Interest::Change* erasure_of(const Posted& message) const { return first().interest.erasure_of(message); }

  /// At rest: each connection has been told the grants that the store has.
  void check_grants() const;

  const std::string name;
  std::deque<Client> clients;

 private:
  using Finish = std::function<void(const Result<TopicSet>&)>;

  /// One request, as each device's interest has it.
  struct Request {
    std::vector<Interest::Change*> changes;
    std::function<void(Gateway&, Finish)> call;
  };

  const Promises& first() const { return clients.front().promises; }
  void start(Interest::Change::Kind kind, TopicSet topics, std::function<void(Gateway&, Finish)> call);
  void check_erased(Moment asked_at) const;
  void try_once(Request& request);

  const Scene& scene_;
  Timeline& timeline_;
  std::deque<Request> requests_;
};

}  // namespace ramen::test::simulation::cluster
