#include "core/store_errors.hpp"
#include "gateway/routes/call.hpp"
#include "gateway/transports/chat_socket.hpp"
#include "gateway/transports/websocket_stream.hpp"

namespace ramen::routes {
namespace {

ChatUser admit_to_room(const Call& call) {
  const std::string& room = call.arguments.front();
  check_token("chat_id", room, call.limits());
  call.principal.require_topic(chat_topic(room));
  return {room, call.user(), call.principal, call.client_address()};
}

std::optional<MessageId> read_id(const Request& request, std::string_view field) {
  const auto text = request.parameter(field);
  if (!text) return std::nullopt;
  if (const auto id = MessageId::parse(*text)) return id;
  throw invalid(field, "{} is {}; it must be a message_id", field, excerpt(*text));
}

HistoryQuery read_start(const Call& call) {
  HistoryQuery query;
  query.room = call.arguments.front();
  if (call.request.parameter("after") == "start") {
    query.after_index = 0;
  } else {
    query.after = read_id(call.request, "after");
  }
  return query;
}

/// Reads the rest of a page, a slice at a time as the client takes it.
class HistoryRest {
 public:
  HistoryRest(Store& store, std::string room, std::shared_ptr<Charge> reserved, const HistoryPage& first)
      : store_(store),
        room_(std::move(room)),
        reserved_(std::move(reserved)),
        sent_(first.reached()),
        last_(first.last) {}

  static void next(const std::shared_ptr<HistoryRest>& self, Done<std::string> done) {
    if (self->sent_ == self->last_) return done(std::string());
    self->store_.history({self->room_, self->last_ - self->sent_, {}, {}, self->sent_},
                         [self, done = std::move(done)](const Result<HistoryPage>& slice) {
                           if (!slice || slice->messages.empty()) return done(slice ? history_outrun() : slice.error());
                           self->sent_ += slice->messages.size();
                           done(history_piece(slice->messages, false, self->sent_ == self->last_));
                         });
  }

 private:
  Store& store_;
  std::string room_;
  std::shared_ptr<Charge> reserved_;
  ChatIndex sent_;
  ChatIndex last_;
};

}  // namespace

void chat_post(Call& call) {
  const ChatUser user = admit_to_room(call);
  post_chat(call.worker, user, std::move(call.request.body), call.answer_with<ChatMessage>(201, chat_answer));
}

void chat_history(Call& call) {
  constexpr std::size_t most_messages = 1000;
  admit_to_room(call);
  HistoryQuery query = read_start(call);
  query.before = read_id(call.request, "before");
  if (query.before && (query.after || query.after_index)) throw invalid("before", "give before or after, not both");
  if (const auto text = call.request.parameter("limit")) {
    query.limit = parse_unsigned(*text).value_or(0);
    if (query.limit == 0 || query.limit > most_messages) {
      throw invalid("limit", "limit is {}; it must be from 1 to {}", excerpt(*text), most_messages);
    }
  }
  Store& store = *call.worker.store;
  const auto on_page = [&store, room = query.room, responder = call.responder](
                           const Result<HistoryPage>& page, const std::shared_ptr<Charge>& reserved) {
    if (!page) return responder.fail(page.error());
    const bool is_whole = page->reached() == page->last;
    Response response{200, history_piece(page->messages, true, is_whole)};
    if (is_whole) {
      reserved->resize(0);
    } else {
      response.rest = std::bind_front(HistoryRest::next, std::make_shared<HistoryRest>(store, room, reserved, *page));
    }
    responder.send(response);
  };
  call.worker.history.read(std::move(query), call.account, on_page);
}

void chat_websocket(Call& call) {
  ChatUser user = admit_to_room(call);
  WebSocketOffer offer = websocket_offer(call.request);
  HistoryQuery start = read_start(call);
  call.worker.gateway.check_accepting();
  call.worker.gateway.connect_throttle.check(user.principal, user.username, user.address);
  if (auto handoff = call.responder.take_over()) {
    start_chat_socket(call.worker, std::move(*handoff), std::move(user), std::move(start), std::move(offer));
  }
}

}  // namespace ramen::routes
