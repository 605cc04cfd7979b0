#include "gateway/node/rooms.hpp"

#include "gateway/base/clock.hpp"

namespace ramen {

bool Rooms::join(const std::string& room, Member& member, bool hears_events) {
  auto& [members, listeners] = rooms_[room];
  members.insert(&member);
  if (hears_events) listeners.insert(&member);
  return members.size() == 1;
}

bool Rooms::leave(const std::string& room, Member& member) {
  const auto found = rooms_.find(room);
  if (found == rooms_.end()) return false;
  auto& [members, listeners] = found->second;
  listeners.erase(&member);
  if (members.erase(&member) == 0 || !members.empty()) return false;
  rooms_.erase(found);
  return true;
}

const Rooms::Room& Rooms::find(const std::string& room) const {
  static const Room none;
  const auto found = rooms_.find(room);
  return found == rooms_.end() ? none : found->second;
}

void Rooms::on_chat(const std::string& room, const ChatMessage& message) {
  const Members& members = find(room).members;
  if (members.empty()) return;
  const std::string frame = frame_of(message);
  const bool is_event = !message.is_post();
  for (Member* member : members) member->on_room_news(message.index, frame, is_event);
}

void Rooms::on_room_reached(const std::string& room, ChatIndex last) {
  for (Member* member : find(room).members) member->on_room_news(last, {}, false);
}

void Rooms::on_room_cleared(const std::string& room, ChatIndex index) {
  for (Member* member : find(room).members) member->on_room_cleared(index);
}

void Rooms::on_room_event(const RoomEvent& event) {
  const Members& listeners = find(event.room).listeners;
  if (listeners.empty()) return;
  const bool is_typing = event.kind == RoomEvent::Kind::typing;
  const bool is_allowed = is_typing ? typing_limit_.allows(event.room, listeners.size(), time_now())
                                    : presence_limit_.allows_change(event.room, listeners.size(), time_now());
  if (!is_allowed) return;
  const std::string frame = event_frame(event);
  for (Member* member : listeners) member->on_event(frame, is_typing ? event.user : std::string_view());
}

void Rooms::tick() {
  for (const auto& room : presence_limit_.take_stale(time_now())) {
    const std::string frame = stale_presence_frame();
    for (Member* member : find(room).listeners) member->on_event(frame, {});
  }
}

}  // namespace ramen
