#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace ramen {

/// How much history each chat room has and who opened it, and so which room gives way when all history is full.
class RoomSizes {
 public:
  using Key = std::uint64_t;

  explicit RoomSizes(const Limits& limits);

  void add(Key room, const std::string& opener, std::size_t bytes);
  void resize(Key room, std::size_t bytes);
  void remove(Key room);

  std::size_t rooms() const { return by_key_.size(); }
  std::size_t bytes() const { return bytes_; }
  std::size_t bytes_of(Key room) const { return by_key_.at(room).bytes; }

  /// The most rooms that one user may choose to open.
  std::size_t most_opened() const { return most_opened_; }
  std::size_t opened_by(std::string_view user) const;

  /// The largest room of the user whose rooms most pass a user's share; failing that, the largest of all. A name that
  /// has opened more rooms than a user may is a backend's, and its rooms are not counted together. There must be a
  /// room.
  Key next_to_give_way() const;

 private:
  using BySize = std::set<std::pair<std::size_t, Key>>;

  struct Opener {
    const std::string* name = nullptr;
    BySize rooms;
    std::size_t bytes = 0;
  };
  struct Room {
    Opener* opener;
    std::size_t bytes;
  };

  std::size_t most_opened_;
  std::size_t share_;
  std::size_t bytes_ = 0;
  std::unordered_map<Key, Room> by_key_;
  BySize by_size_;
  TextMap<Opener> openers_;
  std::unordered_set<const Opener*> past_share_;
};

}  // namespace ramen
