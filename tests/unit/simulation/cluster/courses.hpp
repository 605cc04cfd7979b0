#pragma once

#include "backend.hpp"

namespace ramen::test::simulation::cluster {

/// What has been done about one message at one recipient: a user, or its topic. An ack of a message with `once`
/// counts as a withdrawal.
struct Course {
  std::map<std::string, Moment> acks_asked_at;  ///< By device: the first that may have covered it.
  Time acked_time = never;                      ///< When one that certainly did was answered.
  Moment withdrawal_asked_at = not_yet;         ///< By a backend.
  Moment withdrawn_at = not_yet;                ///< When the first was answered,
  Time withdrawn_time = never;
  Moment heard_at = not_yet;  ///< and when every gateway must have heard of that.
  bool is_noted = false;      ///< Its log has been given a note about it.
};

/// The courses of all messages.
class Courses {
 public:
  explicit Courses(Timeline& timeline) : timeline_(timeline) {}

  Course& of(const Posted& message, const std::string& user) {
    return courses_[{message.index, message.users.empty() ? "" : user}];
  }

  void on_withdrawn(Course& course) {
    if (course.withdrawn_at != not_yet) return;
    course.withdrawn_at = timeline_.world.moment();
    course.withdrawn_time = timeline_.world.now;
    timeline_.when_heard([this, &course] { course.heard_at = timeline_.world.moment(); });
  }

  /// Whether it may have been withdrawn from the user's devices.
  bool may_be_withdrawn(const Posted& message, const std::string& user) {
    const Course& course = of(message, user);
    return course.withdrawal_asked_at != not_yet || (message.draft.once && !course.acks_asked_at.empty());
  }

 private:
  Timeline& timeline_;
  std::map<std::pair<std::size_t, std::string>, Course> courses_;
};

}  // namespace ramen::test::simulation::cluster
