#include "user_model.hpp"

#include <algorithm>

namespace ramen::test::simulation {

UserModel::UserModel(World& world, const Limits& limits, std::string user)
    : world_(&world), limits_(&limits), user_(std::move(user)), routing_(user_, limits) {}

void UserModel::deliver() {
  for (const auto& [name, device] : routing_.devices()) {
    auto life = lives_.find(device.known_at);
    if (life == lives_.end()) life = lives_.emplace(device.known_at, Life{{*world_, *limits_, user_, name}}).first;
    life->second.mailbox.fill(device);
  }
}

void UserModel::request(const Routing::Request& request) {
  deliver();
  routing_.add(request);
  deliver();
}

EagerMailbox* UserModel::mailbox(const std::string& device) {
  const auto* known = routing_.find(device);
  return known ? &lives_.at(known->known_at).mailbox : nullptr;
}

UserModel::Number UserModel::judge(const std::string& device, Seq seq) const {
  constexpr Seq more_than_crashes_skip = Seq{1} << 31U;
  const auto* known = routing_.find(device);
  if (!known) return seq == 0 ? Number::given : Number::foreign;
  const Life& life = lives_.at(known->known_at);
  const Seq highest = std::max(life.mailbox.highest_sent(), known->counts_on_from);
  if (seq <= highest) return Number::given;
  return life.has_skipped_numbers && seq - highest < more_than_crashes_skip ? Number::doubtful : Number::foreign;
}

void UserModel::tick() {
  for (auto& [known_at, life] : lives_) life.mailbox.tick();
}

void UserModel::stop_cleanly() {
  deliver();
  for (auto& [known_at, life] : lives_) life.mailbox.stop_cleanly();
}

void UserModel::crash(Moment committed_until) {
  routing_.undo_requests_after(committed_until);
  for (const auto& [name, device] : routing_.devices()) {
    Life& life = lives_.at(device.known_at);
    life.mailbox.crash(device);
    life.has_skipped_numbers = true;
  }
}

void UserModel::go_back() {
  routing_.go_back(world_->moment());
  for (const auto& [name, device] : routing_.devices()) lives_.at(device.known_at).mailbox.owe_reset(true);
}

}  // namespace ramen::test::simulation
