#include "gateway/node/rooms.hpp"

namespace ramen {

bool Rooms::join(const std::string& room, Member& member) {
  auto& members = members_[room];
  members.insert(&member);
  return members.size() == 1;
}

bool Rooms::leave(const std::string& room, Member& member) {
  const auto found = members_.find(room);
  if (found == members_.end() || found->second.erase(&member) == 0 || !found->second.empty()) return false;
  members_.erase(found);
  return true;
}

void Rooms::on_chat(const std::string& room, const ChatMessage& message) {
  const auto found = members_.find(room);
  if (found == members_.end()) return;
  const std::string frame = frame_of(message);
  for (Member* member : found->second) member->on_room_news(message.index, frame);
}

void Rooms::on_room_reached(const std::string& room, ChatIndex last) {
  const auto found = members_.find(room);
  if (found == members_.end()) return;
  for (Member* member : found->second) member->on_room_news(last, {});
}

}  // namespace ramen
