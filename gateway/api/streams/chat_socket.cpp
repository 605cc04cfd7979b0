#include "gateway/api/streams/chat_socket.hpp"

#include "gateway/api/streams/websocket_stream.hpp"
#include "protocol/token_requests.hpp"
#include "protocol/ws_frames.hpp"

namespace ramen {
namespace {

constexpr std::size_t page_messages = 32;

/// A member has no queue. It is sent live messages while it keeps up, and otherwise reads on from the history.
class ChatSocket final : public WebSocketStream, Rooms::Member {
 public:
  ChatSocket(StreamHost& host, Chat& chat, Handoff& handoff, ChatUser user, bool hears_events, WebSocketOffer offer)
      : WebSocketStream(host, handoff, StreamKind::chat, std::move(offer), most_post_bytes(host.limits)),
        chat_(chat),
        user_(std::move(user)),
        session_(host.sessions, *this),
        hears_events_(hears_events) {}

  void start(HistoryQuery query) {
    session_.await_start(user_.admission.principal, user_.username);
    chat_.join(user_.room, *this, hears_events_);
    query.limit = query.after || query.after_index ? page_messages : 0;
    query.awaits_news = hears_events_;
    try {
      fetch(std::move(query));
    } catch (const Error& no_room) {
      on_refused(no_room);
    }
  }

 private:
  Session& session() override { return session_; }

  /// Throws `Error` if its user has no room for a page.
  void fetch(HistoryQuery query) {
    const auto on_read = reading_.guard([this](const Result<HistoryPage>& page, const auto& /*reserved*/) {
      if (is_open()) on_page(page);
    });
    fetching_ = query.is_for_member = true;
    chat_.history().read(std::move(query), account(), on_read);
  }

  void on_page(const Result<HistoryPage>& page) {
    if (!page && !session_.has_started()) return on_refused(page.error());
    if (!page) return end(page.error().is_retryable() ? CloseReason::overloaded : CloseReason::slow);
    begin();
    if (session_.is_about_to_end(user_.room)) return end(CloseReason::revoked);
    fetching_ = false;
    for (const auto& message : page->messages) {
      if (message.is_post() || (hears_events_ && message.is_deletion())) send_post(chat_.frame_of(message));
    }
    sent_ = page->reached();
    behind_ = page->messages.size() == page_messages || std::max(page->last, std::exchange(heard_, 0)) > sent_;
    if (!behind_) session_.on_all_sent();
    wake(true);
  }

  void send_post(std::string_view frame) {
    const Deflated* payload = has_extension() ? deflated(ws::payload_of(frame)) : nullptr;
    payload ? send(ws::deflated_frame(frame, *payload)) : send(frame);
  }

  void begin() {
    if (session_.has_started()) return;
    if (!user_.username.empty()) attendance_.set(chat_.presence(), user_.username, {chat_topic(user_.room)});
    session_.start();
  }

  /// A page that is on its way may have what has been deleted.
  void on_room_cleared(ChatIndex index) override {
    reading_.cancel();
    sent_ = index;
    heard_ = 0;
    fetching_ = behind_ = false;
    if (session_.has_started()) {
      if (hears_events_ && is_open() && !session_.is_about_to_end(user_.room)) send(cleared_frame(user_.room));
      return;
    }
    // Starting may end it, and so make it leave the room.
    fetching_ = true;
    host_.loop.post(reading_.guard([this] {
      if (is_open()) on_page(HistoryPage{sent_, {}, sent_});
    }));
  }

  void on_event(std::string_view frame, std::string_view typist) override {
    if ((!typist.empty() && typist == user_.username) || !session_.has_started()) return;
    if (send_event(frame) || !typist.empty() || std::exchange(has_stale_presence_, true)) return;
    wait_for_room();
  }

  /// False if it is dropped.
  bool send_event(std::string_view frame) {
    if (!has_room_for(frame) || !session_.may_send(user_.room)) return false;
    send(frame);
    if (!behind_) session_.on_all_sent();
    return true;
  }

  void on_typing() {
    if (!user_.username.empty() && typing_.is_due(instant_now())) chat_.tell_typing(user_);
  }

  void on_room_news(ChatIndex index, std::string_view frame, bool is_event) override {
    if (fetching_) {
      heard_ = std::max(heard_, index);
    } else if (index == sent_ + 1 && is_event && !hears_events_) {
      sent_ = index;
    } else if (index == sent_ + 1 && !frame.empty() && has_room_for(frame) && session_.may_send(user_.room)) {
      send_post(frame);
      session_.on_all_sent();
      sent_ = index;
    } else if (index > sent_) {
      behind_ = true;
      wake(true);
    }
  }

  void on_written() override {
    if (has_stale_presence_) {
      has_stale_presence_ = !send_event(stale_presence_frame());
      if (has_stale_presence_) wait_for_room();
    }
    if (!behind_ || fetching_) return;
    if (!session_.may_send(user_.room)) return wait_for_room();
    try {
      fetch({user_.room, page_messages, {}, {}, sent_, false, true});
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
      chat_.check_frame_rate(user_);
      if (const auto token = read_token_frame(text, host_.limits)) return verify(*token);
      if (const auto is_typing = read_typing_frame(text, host_.limits)) {
        if (*is_typing) on_typing();
        return host_.loop.post(lifetime_.guard([this] { read_next(); }));
      }
      chat_.post(user_, std::string(text), lifetime_.guard([this](const Result<ChatMessage>& posted) {
        posted ? read_next() : refuse_post(posted.error());
      }));
    } catch (const Error& error) {
      refuse_post(error);
    }
  }

  void verify(const std::string& token) {
    host_.sessions.verify_renewal(token, user_.username, lifetime_.guard([this](const Result<Principal>& verified) {
      if (!verified) return refuse_post(verified.error());
      if (verified->may_read(chat_topic(user_.room))) return renew(*verified);
      chat_.check_grant(*verified, user_.room, lifetime_.guard([this, verified](const Result<Nothing>& granted) {
        granted ? renew(*verified) : refuse_post(granted.error());
      }));
    }));
  }

  void renew(const Principal& token) {
    if (!is_open()) return;
    host_.stats.count(UserAction::renew);
    if (token.role == Principal::Role::client) {
      user_.admission.principal = token;
      session_.renew(token);
    }
    read_next();
  }

  /// The grant is read again, since the time at which it was taken back may be on another gateway's clock.
  void on_access_checked() override {
    if (session_.is_revoked(user_.room)) return end(CloseReason::revoked);
    if (!is_open() || user_.admission.principal.may_read(chat_topic(user_.room))) return;
    chat_.check_grant(user_.admission.principal, user_.room, lifetime_.guard([this](const Result<Nothing>& granted) {
      if (!granted) end(granted.error().is_retryable() ? CloseReason::overloaded : CloseReason::revoked);
    }));
  }

  void refuse_post(const Error& error) {
    refuse(error.status == Status::too_large ? ws::CloseCode::too_big : ws::CloseCode::policy, error.message);
  }

  std::string heartbeat() override { return ws::frame("", ws::Opcode::ping); }

  void send_goodbye(CloseReason reason) override {
    accept();
    send(ws::close_frame(ws::close_code_of(reason), name_of(reason)));
  }

  void on_ended(CloseReason /*reason*/) override {
    chat_.leave(user_.room, *this);
    attendance_.end(chat_.presence());
  }

  Chat& chat_;
  ChatUser user_;
  Session session_;
  bool hears_events_;
  bool has_stale_presence_ = false;  ///< It has yet to be told that a change was dropped.
  Attendance attendance_;
  Interval typing_{std::chrono::seconds(1)};
  Lifetime reading_;  ///< Of the page that is on its way.
  ChatIndex sent_ = 0;
  ChatIndex heard_ = 0;  ///< The newest that was announced during a fetch.
  bool fetching_ = false;
  bool behind_ = false;
};

}  // namespace

void start_chat_socket(StreamHost& host, Chat& chat, Handoff handoff, ChatUser user, HistoryQuery start,
                       bool hears_events, WebSocketOffer offer) {
  host.connections.make<ChatSocket>(host, chat, handoff, std::move(user), hears_events, std::move(offer))
      .start(std::move(start));
}

}  // namespace ramen
