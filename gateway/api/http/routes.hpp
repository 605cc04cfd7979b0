#pragma once

#include "gateway/api/http/exchange.hpp"
#include "gateway/api/http/metrics_page.hpp"
#include "gateway/api/streams/stream.hpp"
#include "gateway/node/chat.hpp"
#include "gateway/node/messages.hpp"
#include "gateway/node/overview.hpp"
#include "gateway/node/presence.hpp"
#include "gateway/node/publisher.hpp"
#include "gateway/node/read_turns.hpp"
#include "gateway/node/room_lists.hpp"
#include "gateway/node/session_context.hpp"

namespace ramen::routes {

// `route_table.cpp` gives each its method and path, and the parts that it asks for.

// messages.cpp
void publish(Exchange& exchange, const Health& health, Publisher& publisher);
void forward(Exchange& exchange, const Health& health, Publisher& publisher);
void message_recipients(Exchange& exchange, Messages& messages, TrafficStats& stats);
void message_fate(Exchange& exchange, Messages& messages, TrafficStats& stats);
void recent_messages(Exchange& exchange, Users& users, Messages& messages, ReadTurns& turns, TrafficStats& stats);
void withdraw(Exchange& exchange, Messages& messages, TrafficStats& stats);

// devices.cpp
void ack(Exchange& exchange, Users& users);
void subscriptions(Exchange& exchange, Users& users, const Presence& presence);
void renew_token(Exchange& exchange, SessionContext& sessions, TrafficStats& stats);
void sign_out(Exchange& exchange, Users& users, TrafficStats& stats);

// users.cpp
void read_grants(Exchange& exchange, Users& users);
void change_grants(Exchange& exchange, Users& users, TrafficStats& stats);
void revoke(Exchange& exchange, Users& users, TrafficStats& stats);
void erase_user(Exchange& exchange, Users& users, TrafficStats& stats);

// streams.cpp
void receive_sse(Exchange& exchange, const SessionContext& sessions, const PerLoop<StreamHost>& hosts);
void receive_websocket(Exchange& exchange, const SessionContext& sessions, const PerLoop<StreamHost>& hosts);
void turn_away_sse(Exchange& exchange, const Error& refusal, StreamHost& host);
void turn_away_websocket(Exchange& exchange, const Error& refusal, StreamHost& host);

// chat.cpp
void chat_post(Exchange& exchange, Users& users, Chat& chat);
void chat_history(Exchange& exchange, Users& users, Chat& chat);
void chat_websocket(Exchange& exchange, Users& users, Chat& chat, StreamHost& host);
void delete_post(Exchange& exchange, Users& users, Chat& chat);
void delete_room(Exchange& exchange, Chat& chat);
void mark_read(Exchange& exchange, Users& users, Chat& chat);
void list_rooms(Exchange& exchange, Chat& chat, RoomLists& lists, ReadTurns& turns);

// presence.cpp
void read_presence(Exchange& exchange, Users& users, Presence& presence);

// operators.cpp
void liveness(Exchange& exchange);
void readiness(Exchange& exchange, const Health& health);
void metrics(Exchange& exchange, const MetricsPage& page, Loop& loop);
void gateways(Exchange& exchange, Overview& overview, Loop& loop);
void busiest_topics(Exchange& exchange, Overview& overview, Loop& loop);
void key_scopes(Exchange& exchange);
void devices(Exchange& exchange, Users& users);
void device_messages(Exchange& exchange, Users& users);
void forget_device(Exchange& exchange, Users& users);

// pages.cpp
void page(Exchange& exchange);
void redirect_to_console(Exchange& exchange);

}  // namespace ramen::routes
