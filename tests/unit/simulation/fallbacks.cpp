#include "fallbacks.hpp"

#include <algorithm>

namespace ramen::test::simulation {

void Fallbacks::note_delivered(const Routing& routing) {
  for (const Routing::Mail& mail : routing.mail()) {
    const Published& message = *mail.message;
    if (message.has_fallback() && mail.replaced_at < message.fallback_at && world_->now < message.expires_at)
      replaced_.insert(&message);
  }
}

bool Fallbacks::add(const Message& event, const Routing& routing, Moment committed_until) {
  const auto mail = std::ranges::find_if(routing.mail(), [&](const Routing::Mail& each) {
    return each.message->has_fallback() && each.message->id().derived("unacked:" + user_) == event.id;
  });
  if (mail == routing.mail().end()) return false;
  const Published& message = *mail->message;
  world_->note("unacked", "m{} of {}", message.index, user_);
  require(fired_.insert(&message).second, "m{} fell back twice for {}", message.index, user_);
  require(event.published_at >= message.fallback_at, "m{} fell back early for {}", message.index, user_);
  const bool is_answered = mail->acked_at != 0 && mail->acked_at < committed_until;
  require(mail->settled_at >= message.fallback_at && !is_answered && !replaced_.contains(&message),
          "m{} fell back for {} without cause", message.index, user_);
  require(message.damaged || event.json().find(message.data()) != std::string_view::npos,
          "m{} fell back for {} without its data", message.index, user_);
  return true;
}

void Fallbacks::check_none_missing(const Routing& routing, Moment moment) const {
  for (const Routing::Mail& mail : routing.mail()) {
    const Published& message = *mail.message;
    if (message.fallback_at > world_->now || message.accepted_at > moment) continue;
    require(fired_.contains(&message) || mail.settled_at != never || mail.may_be_settled,
            "m{} has not fallen back for {}", message.index, user_);
  }
}

}  // namespace ramen::test::simulation
