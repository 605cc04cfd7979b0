// The part of `EmbeddedStore` that is about chat rooms.

#include "gateway/base/log.hpp"
#include "gateway/store/embedded/embedded_store.hpp"

namespace ramen {

void EmbeddedStore::post(ChatPost post, Done<ChatMessage> done) {
  job().posts.push_back({std::move(post)});
  waiters_.posts.push_back(std::move(done));
}

void EmbeddedStore::history(HistoryQuery query, Done<HistoryPage> done) {
  job().reads.push_back({std::move(query)});
  waiters_.reads.push_back(std::move(done));
}

void EmbeddedStore::delete_chat(ChatDeletion deletion, Done<bool> done) {
  job().deletions.push_back({std::move(deletion)});
  waiters_.deletions.push_back(std::move(done));
}

void EmbeddedStore::mark_read(ReadMark mark, Done<std::size_t> done) {
  job().marks.push_back({std::move(mark)});
  waiters_.marks.push_back(std::move(done));
}

void EmbeddedStore::list_rooms(RoomsQuery query, Done<std::vector<RoomSummary>> done) {
  RoomListing listing{std::move(query.user), {}};
  for (std::string& room : query.granted) listing.marks.emplace(std::move(room), 0);
  list_on(std::move(listing), done);
}

void EmbeddedStore::list_on(RoomListing listing, const Done<std::vector<RoomSummary>>& done) {
  job().room_lists.push_back({std::move(listing)});
  waiters_.room_lists.emplace_back([this, done](Result<RoomListing> step) {
    if (!step) return done(step.error());
    step->marks.empty() ? done(std::move(step->rooms)) : list_on(std::move(*step), done);
  });
}

/// A member that misses an entry finds it in the history when the next comes.
void EmbeddedStore::tell_rooms(const Batch& batch) {
  for (const auto& each : batch.chat) {
    log::contain([&] {
      const auto& [room, entry] = each;
      entry.index == 0 ? rooms_.on_room_cleared(room, 0) : rooms_.on_chat(room, entry);
    });
  }
}

}  // namespace ramen
