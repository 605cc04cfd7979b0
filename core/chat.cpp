#include "core/chat.hpp"

#include <algorithm>

namespace ramen {

std::size_t RoomOutline::posts_after(ChatIndex index) const {
  const ChatIndex after = std::clamp(index, dropped, last);
  return last - after - static_cast<std::size_t>(gone.end() - std::ranges::upper_bound(gone, after));
}

ChatIndex RoomOutline::last_post() const {
  const std::size_t span = span_until(last, 1);
  return span > last - dropped ? 0 : last + 1 - span;
}

std::size_t RoomOutline::span_after(ChatIndex index, std::size_t posts) const {
  for (auto next = std::ranges::upper_bound(gone, index); next != gone.end() && *next <= index + posts; ++next) ++posts;
  return posts;
}

std::size_t RoomOutline::span_until(ChatIndex index, std::size_t posts) const {
  for (auto next = std::make_reverse_iterator(std::ranges::upper_bound(gone, index));
       next != gone.rend() && *next + posts > index; ++next)
    ++posts;
  return posts;
}

}  // namespace ramen
