#pragma once

#include "gateway/node/chat.hpp"
#include "gateway/node/messages.hpp"
#include "gateway/node/presence.hpp"
#include "gateway/node/publisher.hpp"
#include "gateway/node/read_turns.hpp"
#include "gateway/node/room_lists.hpp"
#include "gateway/node/session_context.hpp"
#include "gateway/node/totals.hpp"
#include "gateway/node/traffic_stats.hpp"
#include "gateway/node/users.hpp"

namespace ramen {

/// What the loops' nodes have in common. The references may be used on any thread.
struct NodeGroup {
  const Settings& settings;
  StoreBackend& store_backend;
  const Health& health;
  Access& access;
  Revocations& revocations;
  const Budget& budget;
  Throttles& throttles;
  PerLoop<Users> users = {};
  PerLoop<Messages> messages = {};
  PerLoop<Presence> presence = {};
  PerLoop<Chat> chat = {};
  PerLoop<SessionContext> sessions = {};
  PerLoop<Counts> counts = {};
};

/// Builds and owns one loop's gateway. Only wiring sees it: other code is given the parts that it uses.
struct Node {
  /// Nodes are made in the order of their loops, before any runs.
  Node(NodeGroup& group, std::size_t index, Loop& own_loop)
      : loop(own_loop),
        rooms(group.settings.chat_frames),
        store(group.store_backend.attach(index, loop, rooms)),
        publisher(*store, group.settings, group.throttles, busy_topics),
        users(loop, *store, group.revocations, group.users),
        messages(loop, *store, group.messages),
        presence(loop, group.settings, *store, group.presence),
        chat(loop, *store, users, rooms, presence, group.settings.limits, group.health, group.throttles, busy_topics,
             group.chat),
        room_lists(*store, users),
        sessions(loop, group.settings, group.health, group.access, group.budget, group.throttles, *store, users,
                 publisher, presence, stats),
        counts{stats, *store, busy_topics} {
    group.users.add(loop, users);
    group.messages.add(loop, messages);
    group.presence.add(loop, presence);
    group.chat.add(loop, chat);
    group.sessions.add(loop, sessions);
    group.counts.add(loop, counts);
  }

  Loop& loop;
  TrafficStats stats;
  BusyTopics busy_topics;
  Rooms rooms;
  std::unique_ptr<Store> store;
  Publisher publisher;
  Users users;
  Messages messages;
  Presence presence;
  Chat chat;
  RoomLists room_lists;
  ReadTurns read_turns;
  SessionContext sessions;
  Counts counts;
};

}  // namespace ramen
