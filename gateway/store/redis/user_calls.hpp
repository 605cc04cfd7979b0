#pragma once

#include "gateway/base/join.hpp"
#include "gateway/store/redis/wakes.hpp"

namespace ramen {

/// Calls the functions on a user's record, and carries out their notes: the work that they leave in other slots.
class UserCalls {
 public:
  using PublishEvents = std::function<void(std::vector<Publication>, Done<std::vector<MessageId>>)>;

  UserCalls(RedisContext& context, Wakes& wakes, PublishEvents publish_events)
      : context_(context), wakes_(wakes), publish_events_(std::move(publish_events)) {}

  redis::Command function(std::string_view name, const std::string& user) const {
    return context_.layout.function(name, context_.layout.user(user));
  }

  /// `done` gets the function's result, and may be empty.
  void call(const std::string& user, redis::Command command, redis::OnReply done,
            redis::Safety safety = redis::Safety::primary);

  /// Puts the user in the topic's set, which must be done before a subscription with this token is made.
  void index(const std::string& user, std::string_view topic, std::string_view token, const Join& join);

 private:
  void read_notes(const std::string& user, redis::Reply notes);
  void renew(const std::string& user, redis::Reply note);

  RedisContext& context_;
  Wakes& wakes_;
  PublishEvents publish_events_;
};

}  // namespace ramen
