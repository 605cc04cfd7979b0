#include "core/room_sizes.hpp"

#include "core/shares.hpp"

namespace ramen {

RoomSizes::RoomSizes(const Limits& limits)
    : most_opened_(user_share_of(limits.rooms, limits.user_rooms)), share_(user_share_of(limits.history_bytes)) {}

void RoomSizes::add(Key room, const std::string& opener, std::size_t bytes) {
  auto& [name, own] = *openers_.try_emplace(opener).first;
  own.name = &name;
  by_key_.emplace(room, Room{&own, 0});
  resize(room, bytes);
}

void RoomSizes::remove(Key room) {
  resize(room, 0);
  Opener* opener = by_key_.extract(room).mapped().opener;
  by_size_.erase({0, room});
  opener->rooms.erase({0, room});
  if (opener->rooms.empty()) openers_.erase(openers_.find(*opener->name));
}

void RoomSizes::resize(Key room, std::size_t bytes) {
  auto& [opener, old_bytes] = by_key_.at(room);
  for (BySize* rooms : {&by_size_, &opener->rooms}) {
    rooms->erase({old_bytes, room});
    rooms->emplace(bytes, room);
  }
  bytes_ += bytes - old_bytes;
  opener->bytes += bytes - old_bytes;
  old_bytes = bytes;
  if (opener->bytes > share_ && opener->rooms.size() <= most_opened_) {
    past_share_.insert(opener);
  } else {
    past_share_.erase(opener);
  }
}

std::size_t RoomSizes::opened_by(std::string_view user) const {
  const auto found = openers_.find(user);
  return found == openers_.end() ? 0 : found->second.rooms.size();
}

RoomSizes::Key RoomSizes::next_to_give_way() const {
  auto [most, room] = *by_size_.rbegin();
  for (const Opener* opener : past_share_) {
    if (opener->bytes > most) std::tie(most, room) = std::pair(opener->bytes, opener->rooms.rbegin()->second);
  }
  return room;
}

}  // namespace ramen
