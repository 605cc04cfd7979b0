#pragma once

#include <string>
#include <unordered_set>

#include "core/storm_limit.hpp"
#include "core/text.hpp"
#include "gateway/store/store.hpp"
#include "protocol/chat_json.hpp"

namespace ramen {

/// One loop's chat members, by room.
class Rooms final : public RoomListener {
 public:
  /// A call must not make any member join or leave.
  class Member {
   public:
    /// The room has entries up to `index`. `frame` is that one, or empty.
    virtual void on_room_news(ChatIndex index, std::string_view frame, bool is_event) = 0;

    /// The room has been deleted, and its next entry comes after `index`.
    virtual void on_room_cleared(ChatIndex index) = 0;

    /// Only for one that hears events. It may be dropped. `typist` is who typed, if that is what it says.
    virtual void on_event(std::string_view frame, std::string_view typist) = 0;

   protected:
    ~Member() = default;
  };

  explicit Rooms(ChatFrames frames) : frames_(frames) {}

  /// Gives whether it is the room's first member here.
  bool join(const std::string& room, Member& member, bool hears_events);

  /// Gives whether it was the last.
  bool leave(const std::string& room, Member& member);

  std::string frame_of(const ChatMessage& message) const { return chat_frame(message, frames_); }

  void on_chat(const std::string& room, const ChatMessage& message) override;
  void on_room_reached(const std::string& room, ChatIndex last) override;
  void on_room_cleared(const std::string& room, ChatIndex index) override;
  void on_room_event(const RoomEvent& event) override;

  void tick();

 private:
  using Members = std::unordered_set<Member*>;

  struct Room {
    Members members;
    Members listeners;  ///< Those of them that hear events.
  };

  /// An empty one if it has no member here.
  const Room& find(const std::string& room) const;

  ChatFrames frames_;
  TextMap<Room> rooms_;
  StormLimit presence_limit_;
  StormLimit typing_limit_;
};

}  // namespace ramen
