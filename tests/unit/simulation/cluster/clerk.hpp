#pragma once

#include "person.hpp"

namespace ramen::test::simulation::cluster {

/// Looks messages up and withdraws them, as the routes do, and checks what it is told of their fates.
class Clerk {
 public:
  Clerk(const Scene& scene, const std::deque<Person>& people)
      : scene_(scene), timeline_(scene.timeline), people_(people) {}

  // Each takes one of the last few that have been accepted.
  void look_up() { find(false); }
  void withdraw() { find(true); }

  void withdraw(const Posted& message) { find(message, true); }

  /// All of a user's messages.
  void list(const Person& person);

 private:
  /// A lookup, as it was asked.
  struct Question {
    const Person* person = nullptr;  ///< Null for a topic.
    Moment asked_at = 0;
    Time asked_time;
  };

  void find(bool withdraws);
  void find(const Posted& message, bool withdraws);
  void send_note(Gateway& gateway, const Posted& message, const FateQuery& query);
  bool is_answered(const Result<Fates>& fates) const;
  void check(const Question& question, const Posted& message, const Fates& fates) const;
  void check_on_topic(const Question& question, const Posted& message, const MessageFate& fate) const;
  void check_for_user(const Question& question, const Posted& message, const MessageFate& fate) const;
  void check_device(const Question& question, const Posted& message, const MessageFate::Device& device) const;
  bool may_lack_records() const;

  const Scene& scene_;
  Timeline& timeline_;
  const std::deque<Person>& people_;
};

}  // namespace ramen::test::simulation::cluster
