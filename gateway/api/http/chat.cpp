#include "core/store_errors.hpp"

#include <functional>
#include <memory>
#include "gateway/api/http/routes.hpp"
#include "gateway/api/streams/chat_socket.hpp"
#include "gateway/api/streams/websocket_stream.hpp"

namespace ramen::routes {
namespace {

/// Goes on to `serve` if the credential covers the room, or else once a grant is found to.
void admit_to_room(Exchange& exchange, Chat& chat, std::function<void(Exchange&, ChatUser)> serve) {
  check_token("chat_id", exchange.arguments.front(), exchange.limits);
  ChatUser user{exchange.arguments.front(), exchange.user(), exchange.admission};
  const Principal& principal = user.admission.principal;
  if (principal.may_read(chat_topic(user.room))) return serve(exchange, std::move(user));
  const auto kept = std::make_shared<Exchange>(std::move(exchange));
  chat.check_grant(principal, user.room, [kept, user, serve = std::move(serve)](const Result<Nothing>& granted) {
    if (const auto error = granted ? error_of([&] { serve(*kept, user); }) : granted.error())
      kept->responder.fail(*error);
  });
}

HistoryQuery read_start(const Exchange& exchange) {
  HistoryQuery query;
  query.room = exchange.arguments.front();
  if (exchange.request.parameter("after") == "start") {
    query.after_index = 0;
  } else {
    query.after = exchange.message_id("after", "a message_id");
  }
  return query;
}

/// Reads the rest of a page, a slice at a time as the client takes it.
class HistoryRest {
 public:
  HistoryRest(HistoryReads& history, std::string room, std::shared_ptr<Charge> reserved, const HistoryPage& first)
      : history_(history),
        room_(std::move(room)),
        reserved_(std::move(reserved)),
        sent_(first.reached()),
        last_(first.last) {}

  void next(Done<BodyPiece> done) {
    const auto on_slice = [this, done = std::move(done)](const Result<HistoryPage>& slice) {
      if (!slice || slice->messages.empty()) return done(slice ? history_outrun() : slice.error());
      sent_ += slice->messages.size();
      done(BodyPiece{history_piece(slice->messages, false, sent_ == last_), sent_ == last_});
    };
    history_.read_on({room_, last_ - sent_, {}, {}, sent_}, reserved_, lifetime_.guard(on_slice));
  }

 private:
  HistoryReads& history_;
  std::string room_;
  std::shared_ptr<Charge> reserved_;
  ChatIndex sent_;
  ChatIndex last_;
  Lifetime lifetime_;
};

void send_history(Exchange& exchange, HistoryReads& history) {
  HistoryQuery query = read_start(exchange);
  query.before = exchange.message_id("before", "a message_id");
  if (query.before && (query.after || query.after_index)) throw invalid("before", "give before or after, not both");
  query.limit = exchange.limit();
  const auto on_page = [&history, room = query.room, responder = exchange.responder](
                           const Result<HistoryPage>& page, const std::shared_ptr<Charge>& reserved) {
    if (!page) return responder.fail(page.error());
    const bool is_whole = page->reached() == page->last;
    Response response{200, history_piece(page->messages, true, is_whole)};
    if (is_whole) {
      reserved->resize(0);
    } else {
      response.rest =
          std::bind_front(&HistoryRest::next, std::make_shared<HistoryRest>(history, room, reserved, *page));
    }
    responder.send(response);
  };
  history.read(std::move(query), exchange.admission.account, on_page);
}

}  // namespace

void chat_post(Exchange& exchange, Chat& chat) {
  admit_to_room(exchange, chat, [&chat](Exchange& admitted, const ChatUser& user) {
    chat.post(user, std::move(admitted.request.body), admitted.answer_with<ChatMessage>(201, chat_answer));
  });
}

void chat_history(Exchange& exchange, Chat& chat) {
  admit_to_room(exchange, chat,
                [&chat](Exchange& admitted, const ChatUser&) { send_history(admitted, chat.history()); });
}

void chat_websocket(Exchange& exchange, Chat& chat, StreamHost& host) {
  admit_to_room(exchange, chat, [&chat, &host](Exchange& admitted, ChatUser user) {
    WebSocketOffer offer = websocket_offer(admitted.request);
    HistoryQuery start = read_start(admitted);
    chat.check_may_join(user);
    if (auto handoff = admitted.responder.take_over())
      start_chat_socket(host, chat, std::move(*handoff), std::move(user), std::move(start), std::move(offer));
  });
}

}  // namespace ramen::routes
