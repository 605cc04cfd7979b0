#include "gateway/node/room_lists.hpp"

#include <algorithm>
#include <set>

#include "gateway/base/join.hpp"

namespace ramen {
namespace {

RoomList page_of(std::vector<RoomSummary> rooms, const RoomListRequest& request) {
  constexpr std::size_t page_bytes = 4 * mib;
  std::ranges::sort(rooms, [](const RoomSummary& a, const RoomSummary& b) {
    return std::tie(b.last.id, a.room) < std::tie(a.last.id, b.room);
  });
  RoomList page;
  std::size_t next = request.offset;
  for (std::size_t bytes = 0; next < rooms.size() && page.rooms.size() < request.limit && bytes < page_bytes; ++next)
    bytes += page.rooms.emplace_back(std::move(rooms[next])).last_bytes;
  page.has_more = next < rooms.size();
  return page;
}

}  // namespace

void RoomLists::read(const RoomListRequest& request, Done<RoomList> done) {
  users_.change_grants({request.user}, [this, request, done = std::move(done)](const Result<TopicSet>& grants) {
    if (!grants) return done(grants.error());
    RoomsQuery query{request.user, {}};
    std::set<std::string> named(grants->list().begin(), grants->list().end());
    if (const auto& claim = request.admission.principal.topics; claim && request.with_token_rooms)
      named.insert(claim->list().begin(), claim->list().end());
    for (const auto& topic : named) {
      if (const auto room = room_of(topic)) query.granted.emplace_back(*room);
    }
    store_.list_rooms(std::move(query),
                      [this, request, granted = *grants, done](Result<std::vector<RoomSummary>> rooms) {
                        if (!rooms) return done(rooms.error());
                        std::erase_if(*rooms, [&](const RoomSummary& each) {
                          const std::string topic = chat_topic(each.room);
                          return !request.admission.principal.may_read(topic) && !granted.covers(topic);
                        });
                        add_last_posts(page_of(std::move(*rooms), request), request.admission.account, done);
                      });
  });
}

/// One that has been deleted or dropped meanwhile is left out.
void RoomLists::add_last_posts(RoomList page, const std::shared_ptr<Account>& account, const Done<RoomList>& done) {
  if (const auto refusal = account->refusal_of_more()) return done(*refusal);
  struct Reading {
    RoomList page;
    std::shared_ptr<Account> account;
    Charge charge;
  };
  const auto reading = std::make_shared<Reading>(Reading{std::move(page), account, Charge(account->bytes, 0)});
  const Join join([reading, done](const std::optional<Error>& error) {
    reading->charge.resize(0);
    done(error ? Result<RoomList>(*error) : std::move(reading->page));
  });
  for (RoomSummary& room : reading->page.rooms) {
    if (room.last.index == 0) continue;
    reading->charge.resize(reading->charge.amount() + room.last_bytes);
    join.add();
    store_.history({room.room, 1, {}, {}, room.last.index - 1}, [&last = room.last, join](Result<HistoryPage> read) {
      if (read && !read->messages.empty() && read->messages.front().is_post()) last = std::move(read->messages.front());
      read || read.error().status == Status::gone ? join.finish() : join.finish(read);
    });
  }
  join.finish();
}

}  // namespace ramen
