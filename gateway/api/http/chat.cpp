#include "core/store_errors.hpp"

#include <functional>
#include <memory>
#include "gateway/api/http/routes.hpp"
#include "gateway/api/streams/chat_socket.hpp"
#include "gateway/api/streams/websocket_stream.hpp"
#include "protocol/answers.hpp"
#include "protocol/fields.hpp"

namespace ramen::routes {
namespace {

std::string read_room(const Exchange& exchange) {
  std::string room = composed(exchange.arguments.front());
  check_token("chat_id", room, exchange.limits);
  return room;
}

void admit_to_room(Exchange& exchange, Users& users, std::function<void(Exchange&, ChatUser)> serve) {
  const ChatUser user{read_room(exchange), exchange.user(), exchange.admission};
  exchange.admit_to(chat_topic(user.room), users,
                    [user, serve = std::move(serve)](Exchange& admitted) { serve(admitted, user); });
}

HistoryQuery read_start(const Exchange& exchange) {
  HistoryQuery query;
  query.room = read_room(exchange);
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
  HistoryRest(HistoryReads& history, std::string room, std::shared_ptr<Charge> reserved, const HistoryPage& first,
              HistoryWriter writer)
      : history_(history),
        room_(std::move(room)),
        reserved_(std::move(reserved)),
        sent_(first.reached()),
        last_(first.last),
        writer_(writer) {}

  void next(Done<BodyPiece> done) {
    const auto on_slice = [this, done = std::move(done)](const Result<HistoryPage>& slice) {
      if (!slice || slice->messages.empty()) return done(slice ? history_outrun() : slice.error());
      sent_ += slice->messages.size();
      done(BodyPiece{writer_.piece(slice->messages, sent_ == last_), sent_ == last_});
    };
    history_.read_on({room_, last_ - sent_, {}, {}, sent_, false, true}, reserved_, lifetime_.guard(on_slice));
  }

 private:
  HistoryReads& history_;
  std::string room_;
  std::shared_ptr<Charge> reserved_;
  ChatIndex sent_;
  ChatIndex last_;
  HistoryWriter writer_;
  Lifetime lifetime_;
};

void send_history(Exchange& exchange, HistoryReads& history) {
  HistoryQuery query = read_start(exchange);
  query.before = exchange.message_id("before", "a message_id");
  if (query.before && (query.after || query.after_index)) throw invalid("before", "give before or after, not both");
  query.limit = exchange.limit();
  query.counts_posts = true;
  const auto on_page = [&history, room = query.room, responder = exchange.responder](
                           const Result<HistoryPage>& page, const std::shared_ptr<Charge>& reserved) {
    if (!page) return responder.fail(page.error());
    const bool is_whole = page->reached() == page->last;
    HistoryWriter writer;
    Response response{200, writer.piece(page->messages, is_whole)};
    if (is_whole) {
      reserved->resize(0);
    } else {
      response.rest =
          std::bind_front(&HistoryRest::next, std::make_shared<HistoryRest>(history, room, reserved, *page, writer));
    }
    responder.send(response);
  };
  history.read(std::move(query), exchange.admission.account, on_page);
}

}  // namespace

void chat_post(Exchange& exchange, Users& users, Chat& chat) {
  admit_to_room(exchange, users, [&chat](Exchange& admitted, const ChatUser& user) {
    chat.post(user, std::move(admitted.request.body), admitted.answer_with<ChatMessage>(201, chat_answer));
  });
}

void chat_history(Exchange& exchange, Users& users, Chat& chat) {
  admit_to_room(exchange, users,
                [&chat](Exchange& admitted, const ChatUser&) { send_history(admitted, chat.history()); });
}

void delete_post(Exchange& exchange, Users& users, Chat& chat) {
  admit_to_room(exchange, users, [&chat](Exchange& admitted, const ChatUser& user) {
    chat.delete_post(user, admitted.named_message(), admitted.answer_with<bool>(200, deleted_answer));
  });
}

void delete_room(Exchange& exchange, Chat& chat) {
  chat.delete_room(read_room(exchange), exchange.answer_with<bool>(200, deleted_answer));
}

void mark_read(Exchange& exchange, Users& users, Chat& chat) {
  admit_to_room(exchange, users, [&chat](Exchange& admitted, const ChatUser& user) {
    const auto id = admitted.message_id("message_id", "a message_id");
    if (!id) throw invalid("message_id", "message_id is missing: give that of the last message that was read");
    chat.mark_read(user, *id, admitted.answer_with<std::size_t>(200, unread_answer));
  });
}

void list_rooms(Exchange& exchange, Chat& chat, RoomLists& lists, ReadTurns& turns) {
  const ChatUser user{{}, exchange.user(), exchange.admission};
  user.require_name("a list of rooms");
  chat.check_frame_rate(user);
  const auto text = exchange.request.parameter("offset").value_or("0");
  const auto offset = parse_unsigned(text);
  if (!offset) throw invalid("offset", "offset is {}; it must be a whole number", excerpt(text));
  const auto encode = [](const RoomList& list) { return rooms_answer(list.rooms, list.has_more); };
  const RoomListRequest request{user.username, user.admission, *offset, exchange.limit(Exchange::most_limit),
                                parse_switch("token_rooms", exchange.request.parameter("token_rooms").value_or("0"))};
  turns.add<RoomList>(user.admission.principal, std::bind_front(&RoomLists::read, &lists, request),
                      exchange.answer_with<RoomList>(200, encode));
}

void chat_websocket(Exchange& exchange, Users& users, Chat& chat, StreamHost& host) {
  admit_to_room(exchange, users, [&chat, &host](Exchange& admitted, ChatUser user) {
    WebSocketOffer offer = websocket_offer(admitted.request);
    HistoryQuery start = read_start(admitted);
    const bool hears_events = parse_switch("events", admitted.request.parameter("events").value_or("0"));
    chat.check_may_join(user);
    if (auto handoff = admitted.responder.take_over())
      start_chat_socket(host, chat, std::move(*handoff), std::move(user), std::move(start), hears_events,
                        std::move(offer));
  });
}

}  // namespace ramen::routes
