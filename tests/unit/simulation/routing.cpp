#include "routing.hpp"

#include <algorithm>

namespace ramen::test::simulation {

void Routing::add(const Published& message) {
  const bool to_user = std::ranges::count(message.users, user_) > 0;
  if (!to_user && message.topic.empty()) return;
  history_.emplace_back(&message);
  bool matched = false;
  for (auto& [name, device] : devices_) {
    if (to_user ? !message.matches(name) : !device.topics.covers(message.topic)) continue;
    device.copies.push_back({&message});
    matched = true;
    for (Copy& older : waiting_) {
      if (message.replaces(*older.message) && older.message->matches(name)) older.may_be_gone = true;
    }
  }
  if (to_user && !matched) waiting_.push_back({&message, true});
  if (to_user) bound_waiting(message);
}

/// Each address and priority has a mailbox's bounds. Newer messages count towards them even if they found a device.
void Routing::bound_waiting(const Published& message) {
  std::erase_if(addressed_,
                [&](const Published* older) { return message.replaces(*older) && older->device == message.device; });
  addressed_.push_back(&message);
  if (waiting_.empty()) return;
  Room room(*limits_);
  for (auto each = addressed_.rbegin(); each != addressed_.rend(); ++each) {
    const Published& held = **each;
    if (held.device != message.device || held.priority != message.priority) continue;
    if (held.expires_at <= message.published_at || room.add(held)) continue;
    const auto copy = std::ranges::find(waiting_, &held, &Copy::message);
    if (copy == waiting_.end()) continue;
    copy->overflowed = true;
    waiting_overflowed_until_ = std::max(waiting_overflowed_until_, held.expires_at);
  }
}

void Routing::add(const Request& request) {
  history_.emplace_back(request);
  if (request.kind == Request::Kind::forget) {
    devices_.erase(request.device);
    return;
  }
  Device& device = devices_[request.device];
  if (device.known_at == 0) device.known_at = device.changed_at = device.era = request.at;
  if (device.topics != request.topics) device.changed_at = request.at;
  device.topics = request.topics;
  device.counts_on_from = std::max(device.counts_on_from, request.counts_on_from);
  if (request.begins_era) device.era = request.at;
  if (request.kind == Request::Kind::connect) claim(request, device);
}

void Routing::claim(const Request& request, Device& device) {
  device.has_connected = true;
  for (const Copy& copy : std::exchange(waiting_, {})) {
    if (!copy.message->matches(request.device)) {
      waiting_.push_back(copy);
    } else if (request.time < copy.message->expires_at && !is_replaced(*copy.message, request.device)) {
      device.copies.push_back(copy);
    }
  }
}

void Routing::undo_requests_after(Moment moment) {
  const auto is_undone = [moment](const auto& event) {
    const auto* request = std::get_if<Request>(&event);
    return request && request->at > moment;
  };
  if (std::ranges::none_of(history_, is_undone)) return;
  Routing kept(user_, *limits_);
  for (const auto& event : history_) {
    if (const auto* message = std::get_if<const Published*>(&event)) {
      kept.add(**message);
    } else if (const auto* at = std::get_if<Moment>(&event)) {
      kept.go_back(*at);
    } else if (!is_undone(event)) {
      kept.add(std::get<Request>(event));
    }
  }
  *this = std::move(kept);
}

void Routing::go_back(Moment at) {
  history_.emplace_back(at);
  for (auto& [name, device] : devices_) device.era = at;
}

const Routing::Device* Routing::find(const std::string& device) const {
  const auto found = devices_.find(device);
  return found == devices_.end() ? nullptr : &found->second;
}

bool Routing::is_replaced(const Published& message, std::string_view device) const {
  return !message.dedup_key.empty() && std::ranges::any_of(history_, [&](const auto& event) {
    const auto* newer = std::get_if<const Published*>(&event);
    return newer && (*newer)->replaces(message) && (*newer)->matches(device);
  });
}

}  // namespace ramen::test::simulation
