#include "core/store_errors.hpp"
#include "gateway/api/http/routes.hpp"
#include "gateway/api/streams/chat_socket.hpp"
#include "gateway/api/streams/websocket_stream.hpp"

namespace ramen::routes {
namespace {

ChatUser admit_to_room(const Exchange& exchange) {
  const std::string& room = exchange.arguments.front();
  check_token("chat_id", room, exchange.limits);
  exchange.admission.principal.require_topic(chat_topic(room));
  return {room, exchange.user(), exchange.admission};
}

std::optional<MessageId> read_id(const Request& request, std::string_view field) {
  const auto text = request.parameter(field);
  if (!text) return std::nullopt;
  if (const auto id = MessageId::parse(*text)) return id;
  throw invalid(field, "{} is {}; it must be a message_id", field, excerpt(*text));
}

HistoryQuery read_start(const Exchange& exchange) {
  HistoryQuery query;
  query.room = exchange.arguments.front();
  if (exchange.request.parameter("after") == "start") {
    query.after_index = 0;
  } else {
    query.after = read_id(exchange.request, "after");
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

}  // namespace

void chat_post(Exchange& exchange, Chat& chat) {
  const ChatUser user = admit_to_room(exchange);
  chat.post(user, std::move(exchange.request.body), exchange.answer_with<ChatMessage>(201, chat_answer));
}

void chat_history(Exchange& exchange, HistoryReads& history) {
  constexpr std::size_t most_messages = 1000;
  admit_to_room(exchange);
  HistoryQuery query = read_start(exchange);
  query.before = read_id(exchange.request, "before");
  if (query.before && (query.after || query.after_index)) throw invalid("before", "give before or after, not both");
  if (const auto text = exchange.request.parameter("limit")) {
    query.limit = parse_unsigned(*text).value_or(0);
    if (query.limit == 0 || query.limit > most_messages) {
      throw invalid("limit", "limit is {}; it must be from 1 to {}", excerpt(*text), most_messages);
    }
  }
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

void chat_websocket(Exchange& exchange, Chat& chat, StreamHost& host) {
  ChatUser user = admit_to_room(exchange);
  WebSocketOffer offer = websocket_offer(exchange.request);
  HistoryQuery start = read_start(exchange);
  chat.check_may_join(user);
  if (auto handoff = exchange.responder.take_over()) {
    start_chat_socket(host, chat, std::move(*handoff), std::move(user), std::move(start), std::move(offer));
  }
}

}  // namespace ramen::routes
