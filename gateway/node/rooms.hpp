#pragma once

#include <string>
#include <unordered_set>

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
    /// The room has messages up to `index`. `frame` is that one, or empty.
    virtual void on_room_news(ChatIndex index, std::string_view frame) = 0;

   protected:
    ~Member() = default;
  };

  explicit Rooms(ChatFrames frames) : frames_(frames) {}

  /// Gives whether it is the room's first member here.
  bool join(const std::string& room, Member& member);

  /// Gives whether it was the last.
  bool leave(const std::string& room, Member& member);

  std::string frame_of(const ChatMessage& message) const { return chat_frame(message, frames_); }

  void on_chat(const std::string& room, const ChatMessage& message) override;
  void on_room_reached(const std::string& room, ChatIndex last) override;

 private:
  ChatFrames frames_;
  TextMap<std::unordered_set<Member*>> members_;
};

}  // namespace ramen
