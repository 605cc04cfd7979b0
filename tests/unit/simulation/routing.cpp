#include "routing.hpp"

#include <algorithm>

namespace ramen::test::simulation {
namespace {

bool matches(const Published& message, const std::string& device) {
  return message.device.empty() || message.device == device;
}

}  // namespace

void Routing::add(const Published& message) {
  const bool to_user = std::ranges::count(message.users, user_) > 0;
  if (!to_user && message.topic.empty()) return;
  history_.emplace_back(&message);
  bool matched = false;
  for (auto& [name, device] : devices_) {
    if (to_user ? !matches(message, name) : !device.topics.covers(message.topic)) continue;
    device.copies.push_back({&message});
    matched = true;
    std::erase_if(waiting_, [&, &device_name = name](const Published* older) {
      return to_user && !message.dedup_key.empty() && older->dedup_key == message.dedup_key &&
             matches(*older, device_name);
    });
  }
  if (to_user && !matched) waiting_.push_back(&message);
}

void Routing::add(const Request& request) {
  history_.emplace_back(request);
  Device& device = devices_[request.device];
  if (device.changed_at == 0 || device.topics != request.topics) device.changed_at = request.at;
  device.topics = request.topics;
  if (!request.connects) return;
  for (const Published* message : std::exchange(waiting_, {})) {
    if (matches(*message, request.device)) {
      device.copies.push_back({message, true});
    } else {
      waiting_.push_back(message);
    }
  }
}

void Routing::undo_requests_after(Moment moment) {
  Routing kept(user_);
  for (const auto& event : history_) {
    if (const auto* request = std::get_if<Request>(&event)) {
      if (request->at <= moment) kept.add(*request);
    } else {
      kept.add(*std::get<const Published*>(event));
    }
  }
  *this = std::move(kept);
}

const Routing::Device* Routing::find(const std::string& device) const {
  const auto found = devices_.find(device);
  return found == devices_.end() ? nullptr : &found->second;
}

}  // namespace ramen::test::simulation
