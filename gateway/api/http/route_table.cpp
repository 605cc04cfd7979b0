#include "gateway/api/http/route_table.hpp"

#include "gateway/api/http/routes.hpp"

namespace ramen {

std::vector<Route> route_table(Node& node, const Health& health, StreamHost& host, const PerLoop<StreamHost>& hosts,
                               const MetricsPage& metrics, Overview& overview) {
  using namespace routes;
  constexpr Audience everyone{false};
  constexpr Audience clients{true};
  const auto backends = [](Scope scope) { return Audience{true, scope}; };
  constexpr Audience any_key{true, Scope::inspect, false, all_scopes};
  constexpr Audience users_or_inspect{true, Scope::users, false, Scopes(1U << static_cast<unsigned>(Scope::inspect))};
  const auto clients_and = [](Scope scope) {
    return Audience{.needs_credential = true, .backend_scope = scope, .takes_tokens = true};
  };
  const auto when_full_too = [](Audience audience) {
    audience.is_served_when_full = true;
    return audience;
  };
  // The route is called with the exchange, any refusal, and then these parts.
  const auto with = [](auto route, auto&... parts) {
    return [route, &parts...](Exchange& exchange, const auto&... refusal) { route(exchange, refusal..., parts...); };
  };
  return {
      {"POST", "/ramen/publish", clients_and(Scope::publish), with(publish, health, node.publisher)},
      {"GET, POST", "/ramen/ack", clients, with(ack, node.users)},
      {"GET", "/ramen/receive", clients, with(receive_sse, node.sessions, hosts), with(turn_away_sse, host)},
      {"GET", "/ramen/ws", clients, with(receive_websocket, node.sessions, hosts), with(turn_away_websocket, host)},
      {"GET, PUT, DELETE", "/ramen/subscriptions", clients, with(subscriptions, node.users, node.presence)},
      {"POST", "/ramen/token", clients, with(renew_token, node.sessions, node.stats)},
      {"DELETE", "/ramen/device", clients, with(sign_out, node.users, node.stats)},
      {"GET, HEAD", "/ramen/presence", clients_and(Scope::inspect), with(read_presence, node.users, node.presence)},
      {"POST", "/chat/*/message", clients, with(chat_post, node.users, node.chat)},
      {"GET, HEAD", "/chat/*/messages", clients, with(chat_history, node.users, node.chat)},
      {"GET", "/chat/*/ws", clients, with(chat_websocket, node.users, node.chat, host)},
      {"DELETE", "/chat/*/messages/*", clients, with(delete_post, node.users, node.chat)},
      {"PUT", "/chat/*/read", clients, with(mark_read, node.users, node.chat)},
      {"GET, HEAD", "/chat", clients, with(list_rooms, node.chat, node.room_lists, node.read_turns)},
      {"DELETE", "/chat/*", backends(Scope::users), with(delete_room, node.chat)},
      {"POST", "/ramen/forward", backends(Scope::publish), with(forward, health, node.publisher)},
      {"GET, HEAD", "/ramen/messages", clients_and(Scope::inspect),
       with(recent_messages, node.users, node.messages, node.read_turns, node.stats)},
      {"GET, HEAD", "/ramen/messages/*", backends(Scope::inspect), with(message_fate, node.messages, node.stats)},
      {"DELETE", "/ramen/messages/*", backends(Scope::publish), with(withdraw, node.messages, node.stats)},
      {"GET, HEAD", "/ramen/messages/*/recipients", backends(Scope::inspect),
       with(message_recipients, node.messages, node.stats)},
      {"DELETE", "/ramen/users/*", backends(Scope::users), with(erase_user, node.users, node.stats)},
      {"GET, HEAD", "/ramen/users/*/topics", users_or_inspect, with(read_grants, node.users)},
      {"PUT, DELETE", "/ramen/users/*/topics", backends(Scope::users), with(change_grants, node.users, node.stats)},
      {"POST", "/ramen/users/*/revoke", backends(Scope::users), with(routes::revoke, node.users, node.stats)},
      {"GET, HEAD", "/ramen/users/*/devices", backends(Scope::inspect), with(devices, node.users)},
      {"GET, HEAD", "/ramen/users/*/devices/*/messages", backends(Scope::inspect), with(device_messages, node.users)},
      {"DELETE", "/ramen/users/*/devices/*", backends(Scope::users), with(forget_device, node.users)},
      {"GET, HEAD", "/ramen/topics", backends(Scope::inspect), with(busiest_topics, overview, node.loop)},
      {"GET, HEAD", "/ramen/gateways", when_full_too(backends(Scope::metrics)), with(gateways, overview, node.loop)},
      {"GET, HEAD", "/ramen/key", when_full_too(any_key), key_scopes},
      {"GET, HEAD", "/metrics", when_full_too(backends(Scope::metrics)), with(routes::metrics, metrics, node.loop)},
      {"GET, HEAD", "/healthz", when_full_too(everyone), liveness},
      {"GET, HEAD", "/readyz", everyone, with(readiness, health)},
      {"GET, HEAD", "/", everyone, page},
      {"GET, HEAD", "/console", everyone, page},
      {"GET, HEAD", "/console/", everyone, redirect_to_console},
      {"GET, HEAD", "/ramen.js", everyone, page},
      {"GET, HEAD", "/openapi.json", everyone, page},
      {"GET, HEAD", "/web/*", everyone, page},
  };
}

}  // namespace ramen
