#pragma once

#include <map>
#include <memory>

#include "gateway/base/done.hpp"
#include "gateway/store/redis/read_marks.hpp"
#include "gateway/store/redis/storage.hpp"
#include "gateway/store/shared/shared_store.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// Chat rooms on Redis. A room's record fixes its order, and its channel tells the loops that have members.
class RedisChat {
 public:
  RedisChat(RedisContext& context, RedisMemory& memory, RedisStorage& storage, shared::SharedStore& store,
            RoomListener& rooms);

  void post(ChatPost post, Done<ChatMessage> done);
  void history(const HistoryQuery& query, Done<HistoryPage> done);
  void watch(const std::string& room, bool watched);
  void erase(const ChatDeletion& deletion, Done<bool> done);
  void tell(const RoomEvent& event);
  RedisReadMarks& marks() { return marks_; }

  /// Looks at each watched room now and then, in case its channel has lost something.
  void tick(Instant now);

 private:
  /// A failover or a restart can take back messages that members were sent, and give their indexes to others.
  struct Watched {
    /// Members may be sent this message, so the next check must find it still there.
    void note(ChatIndex index, MessageId id) {
      if (index <= newest) return;
      newest = index;
      newest_id = id;
    }
    ChatIndex base = 0;  ///< Added to the room's indexes. It leaps when that happens, which ends the members' sockets.
    ChatIndex newest = 0;
    MessageId newest_id;
    bool is_checked = false;  ///< Since the channel was subscribed. Until then, its messages are only counted.
    ChatIndex held_back = 0;
    MessageId held_back_id;
    std::vector<std::pair<HistoryQuery, Done<HistoryPage>>> waiting = {};  ///< For it to be checked.
    ChatIndex heard = 0;  ///< The last that the channel itself has brought.
    MessageId heard_id = {};
  };

  Duration lifetime() const { return room_lifetime(context_.settings); }
  void publish(const ChatPost& post, const ChatMessage& message, bool is_repeat, const Join& join);
  void publish(const ChatDeletion& deletion, bool was_there, const Done<bool>& done);
  void withdraw_if_deleted(const std::string& room, Position born, const ChatMessage& post);
  void on_cleared(const std::string& room, Watched& watched);
  void charge(const ChatPost& post, const Done<Nothing>& done);
  void append(const ChatPost& post, Done<ChatMessage> done);
  void on_message(const std::string& room, std::string_view text);
  void hand_to_member(const std::string& room, HistoryPage page, Done<HistoryPage> done);
  void release_pages(MessageId last);
  void poll(const std::string& room);

  RedisContext& context_;
  RedisMemory& memory_;
  RedisStorage& storage_;
  shared::SharedStore& store_;
  RoomListener& rooms_;
  RedisReadMarks marks_{context_};
  std::map<std::string, std::shared_ptr<Watched>> watched_;
  /// By the id of the page's last message, and a serial number.
  std::map<std::pair<MessageId, std::uint64_t>, std::function<void()>> held_pages_;
  std::uint64_t pages_held_ = 0;
  Instant next_poll_;
};

}  // namespace ramen
