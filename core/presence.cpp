#include "core/presence.hpp"

#include "core/assert.hpp"

namespace ramen {

bool PresenceBook::join(const std::string& topic, const std::string& user) {
  const auto [stay, is_new] = topics_[topic].try_emplace(user);
  ++stay->second.connections;
  return is_new;
}

void PresenceBook::leave(const std::string& topic, const std::string& user, Duration now) {
  Stay& stay = topics_.at(topic).at(user);
  RAMEN_ASSERT(stay.connections > 0);
  if (--stay.connections == 0) leaving_.emplace(stay.until = now + grace, PresenceChange{topic, user, false});
}

std::vector<PresenceChange> PresenceBook::take_gone(Duration now) {
  std::vector<PresenceChange> gone;
  for (; !leaving_.empty() && leaving_.front().first <= now; leaving_.pop()) {
    PresenceChange& change = leaving_.front().second;
    const auto users = topics_.find(change.topic);
    if (users == topics_.end()) continue;
    const auto stay = users->second.find(change.user);
    if (stay == users->second.end() || stay->second.connections > 0 || stay->second.until > now) continue;
    users->second.erase(stay);
    if (users->second.empty()) topics_.erase(users);
    gone.push_back(std::move(change));
  }
  return gone;
}

PresencePage PresenceBook::read(const PresenceQuery& query) const {
  const auto found = topics_.find(query.topic);
  if (found == topics_.end()) return {};
  const auto& users = found->second;
  PresencePage page{users.size(), {}};
  auto next = users.upper_bound(query.after);
  for (; next != users.end() && page.users.size() < query.limit; ++next) page.users.push_back(next->first);
  page.has_more = next != users.end();
  return page;
}

}  // namespace ramen
