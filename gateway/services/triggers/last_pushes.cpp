#include "gateway/services/triggers/last_pushes.hpp"

#include "gateway/base/clock.hpp"

namespace ramen {
namespace {

/// A push that waits for a user's first device has a key of its own: if it expires, no device's report shows that.
std::string held_key(const Action& action) {
  return joined_key({action.recipient(), action.firing->subject, action.found_no_device ? "waiting" : ""});
}

}  // namespace

std::optional<bool> LastPushes::is_unchanged(const Action& action, const std::string& digest) const {
  const auto found = by_subject_.find(held_key(action));
  if (found == by_subject_.end() || found->second.digest != digest) return false;
  if (!found->second.is_stored || action.users.empty()) return true;
  return std::nullopt;
}

void LastPushes::ask_mailbox(const Action& action, std::function<void(bool)> done) {
  const std::string& user = action.users.front();
  const std::string device_id = DeviceKey{user, {action.device, action.app}}.id();
  users_.report(
      user, device_id,
      lifetime_.guard([device_id, push = by_subject_.at(held_key(action)), done = std::move(done)](
                          const Result<UserReport>& report) { done(report && has(*report, device_id, push)); }));
}

bool LastPushes::has(const UserReport& report, const std::string& device_id, const Push& push) {
  const auto device = std::ranges::find(report.devices, device_id, &UserReport::Device::id);
  if (device == report.devices.end()) return report.waiting > 0 && time_now() < push.expires_at;
  const auto lists_it = [&push](const auto& records) {
    return std::ranges::find(records, push.id, &MessageRecord::id) != records.end();
  };
  if (lists_it(device->pending)) return true;
  const DeviceProfile& profile = device->profile;
  return profile.last_ack != Time() && !lists_it(profile.undelivered) && profile.has_undelivered_since(push.time);
}

void LastPushes::add(const Action& action, const std::string& digest, const Message& message) {
  by_subject_[held_key(action)] = {digest, message.id, action.firing->serial, time_now(), message.expires_at};
}

void LastPushes::on_sent(const Action& action, bool is_stored) {
  const auto found = by_subject_.find(held_key(action));
  if (found == by_subject_.end() || found->second.serial != action.firing->serial) return;
  found->second.is_stored = is_stored;
  if (!is_stored) by_subject_.erase(found);
}

void LastPushes::tick(Instant now) {
  if (!sweeps_.is_due(now)) return;
  std::erase_if(by_subject_,
                [oldest = time_now() - std::chrono::hours(1)](const auto& each) { return each.second.time < oldest; });
}

}  // namespace ramen
