#include "gateway/transports/chat_socket.hpp"

#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "gateway/transports/websocket_stream.hpp"
#include "protocol/ws_frames.hpp"

namespace ramen {
namespace {

constexpr std::size_t page_messages = 32;

/// A member has no queue. It is sent live messages while it keeps up, and otherwise reads on from the history.
class ChatSocket final : public WebSocketStream, Rooms::Member {
 public:
  ChatSocket(Worker& worker, Handoff& handoff, ChatUser user, WebSocketOffer offer)
      : WebSocketStream(worker, handoff, Transport::chat, std::move(offer), most_post_bytes(worker.settings.limits)),
        user_(std::move(user)) {}

  void start(HistoryQuery query) {
    await_start(user_.principal);
    worker_.rooms.join(user_.room, *this);
    query.limit = query.after || query.after_index ? page_messages : 0;
    try {
      fetch(std::move(query));
    } catch (const Error& no_room) {
      reject(no_room);
    }
  }

 private:
  /// Throws `Error` if its user has no room for a page.
  void fetch(HistoryQuery query) {
    const auto on_read = lifetime_.guard([this](const Result<HistoryPage>& page, const auto& /*reserved*/) {
      if (is_open()) on_page(page);
    });
    fetching_ = true;
    worker_.history.read(std::move(query), account(), on_read);
  }

  void on_page(const Result<HistoryPage>& page) {
    if (!page && !has_started()) return reject(page.error());
    if (!page) return end(page.error().is_retryable() ? CloseReason::overloaded : CloseReason::slow);
    accept();
    fetching_ = false;
    for (const auto& message : page->messages) send(chat_frame(message, worker_.settings.chat_frames));
    sent_ = page->reached();
    behind_ = page->messages.size() == page_messages || std::max(page->last, std::exchange(heard_, 0)) > sent_;
    wake(true);
  }

  void on_room_news(ChatIndex index, std::string_view frame) override {
    if (fetching_) {
      heard_ = std::max(heard_, index);
    } else if (index == sent_ + 1 && !frame.empty() && has_room_for(frame)) {
      send(frame);
      sent_ = index;
    } else if (index > sent_) {
      behind_ = true;
      wake(true);
    }
  }

  void on_written() override {
    if (!behind_ || fetching_) return;
    try {
      fetch({user_.room, page_messages, {}, {}, sent_});
    } catch (const Error&) {
      fetching_ = false;
      wait_for_room();
    }
  }

  bool has_room_for(std::string_view frame) const {
    const std::size_t bytes = unsent_bytes() + frame.size();
    return unsent_bytes() < chunk_bytes && (bytes <= free_output_bytes || account()->has_room(frame.size()));
  }

  void on_message(std::string_view text) override {
    if (!is_open()) return;
    try {
      worker_.gateway.frame_throttle.check(user_.principal, user_.username, user_.address);
      post_chat(worker_, user_, std::string(text), lifetime_.guard([this](const Result<ChatMessage>& posted) {
        posted ? read_next() : refuse_post(posted.error());
      }));
    } catch (const Error& error) {
      refuse_post(error);
    }
  }

  void refuse_post(const Error& error) {
    refuse(error.status == Status::too_large ? ws::CloseCode::too_big : ws::CloseCode::policy, error.message);
  }

  void send_heartbeat() override { send(ws::frame("", ws::Opcode::ping)); }

  void send_goodbye(CloseReason reason) override {
    accept();
    send(ws::close_frame(ws::close_code_of(reason), name_of(reason)));
  }

  void on_ended(CloseReason /*reason*/) override { worker_.rooms.leave(user_.room, *this); }

  ChatUser user_;
  ChatIndex sent_ = 0;
  ChatIndex heard_ = 0;  ///< The newest that was announced during a fetch.
  bool fetching_ = false;
  bool behind_ = false;
};

}  // namespace

void post_chat(Worker& worker, const ChatUser& user, std::string body, Done<ChatMessage> done) {
  if (user.username.empty())
    throw Error(Status::invalid, "missing_user", "posting needs a name: give user= or the x-username header");
  worker.gateway.check_accepting();
  worker.gateway.chat_throttle.check(user.principal, user.username, user.address);
  const bool is_clients = user.principal.role == Principal::Role::client;
  // One loop makes a room's ids and times, so that they rise in the room's order.
  worker.ask<ChatMessage>(
      user.room,
      [room = user.room, author = ChatAuthor{user.username, user.principal.display_name}, body = std::move(body),
       is_clients, chose_room = is_clients && user.principal.topics && user.principal.topics->covers("chat")](
          Worker& owner, Done<ChatMessage> posted) {
        const Time now = time_now();
        ChatPost post = parse_chat_post(body, room, author, owner.settings.limits, message_ids().next(now), now);
        post.is_clients = is_clients;
        post.chose_room = chose_room;
        owner.store->post(std::move(post), std::move(posted));
      },
      std::move(done));
}

void start_chat_socket(Worker& worker, Handoff handoff, ChatUser user, HistoryQuery start, WebSocketOffer offer) {
  worker.connections.make<ChatSocket>(worker, handoff, std::move(user), std::move(offer)).start(std::move(start));
}

}  // namespace ramen
