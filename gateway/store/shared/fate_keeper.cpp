#include "gateway/store/shared/fate_keeper.hpp"

#include <algorithm>
#include <memory>

#include "core/encoding.hpp"
#include "core/text.hpp"
#include "gateway/base/join.hpp"

namespace ramen::shared {
namespace {

std::size_t ring_index_of(std::string_view topic) {
  constexpr std::size_t topic_rings = 64;
  return (stable_hash(topic) >> 16U) % topic_rings;
}

/// A ring that has wrapped knows nothing from before its oldest frame.
void read_ring(const Rings::Ring& ring, Fates& fates) {
  Time oldest = never;
  for (const std::string& page : ring.pages) {
    fates.add(page);
    for (std::string_view rest = page; !rest.empty();) oldest = std::min(oldest, take_fate_frame(rest).time);
  }
  if (ring.has_wrapped && oldest != never) fates.note_forgotten(oldest + Duration(1));
}

}  // namespace

Rings FateKeeper::rings_of_user(std::string_view user) {
  return {std::string("fates:").append(user), static_cast<std::size_t>(FateClass::topics), 16, fate_time};
}

Rings FateKeeper::rings_of_topics(std::size_t index) const {
  return {"topic-fates:" + std::to_string(index), 1, 64, fate_time + limits_.max_ttl};
}

bool FateKeeper::has_room_for(FateClass kind) {
  const bool has_room = kind == FateClass::losses ? !storage_.refusal_of(Priority::low, 0) : !storage_.is_half_full();
  if (!has_room) skipped_at_ = now_();
  return has_room;
}

FateKeeper::Batch FateKeeper::batch_of(Rings rings, std::string_view frames) {
  std::vector<std::deque<std::string>> pages(rings.count);
  while (!frames.empty()) {
    const FateFrame frame = take_fate_frame(frames);
    auto& own = pages[rings.count == 1 ? 0 : static_cast<std::size_t>(class_of(frame.state))];
    if (own.empty() || own.back().size() >= Rings::page_bytes) own.emplace_back();
    own.back() += frame.bytes;
    // One more than fits, so that the ring shows that it has wrapped.
    if (own.size() > rings.pages + 1) own.pop_front();
  }
  Batch batch{std::move(rings), {}};
  for (std::size_t ring = 0; ring < pages.size(); ++ring) {
    if (pages[ring].empty() || !has_room_for(static_cast<FateClass>(ring))) continue;
    for (std::string& page : pages[ring]) batch.additions.emplace_back(ring, std::move(page));
  }
  return batch;
}

void FateKeeper::send(Batch batch, std::function<void()> then) {
  constexpr std::size_t most_failed = 4096;
  if (batch.additions.empty()) return then();
  const auto sent = std::make_shared<Batch>(std::move(batch));
  storage_.add_to_rings(
      sent->rings, sent->additions, [this, sent, then = std::move(then)](const Result<Nothing>& added) {
        if (!added) failed_.size() < most_failed ? failed_.push_back(std::move(*sent)) : void(skipped_at_ = now_());
        then();
      });
}

void FateKeeper::write(const std::string& user, std::string_view frames, std::function<void()> then) {
  frames.empty() ? then() : send(batch_of(rings_of_user(user), frames), std::move(then));
}

void FateKeeper::add(const Message& on_topic, MessageState state) {
  if (is_reserved(on_topic.topic())) return;
  TopicRecords& records = topics_[ring_index_of(on_topic.topic())];
  if (records.owner.empty() || std::string_view(records.owner).substr(1) != on_topic.topic()) {
    records.owner = FateQuery::topic_owner(on_topic.topic());
    records.time = now_();
    records.run = 0;
  }
  records.writer.add(records.run, {records.owner, records.time}, state, on_topic);
}

void FateKeeper::flush(std::function<void()> then) {
  constexpr std::size_t retried_at_once = 64;
  const Join join([then = std::move(then)](const auto&) { then(); });
  for (const auto& [index, records] : std::exchange(topics_, {})) {
    join.add();
    send(batch_of(rings_of_topics(index), records.writer.frames()), [join] { join.finish(); });
  }
  for (std::size_t left = std::min(failed_.size(), retried_at_once); left > 0; --left, failed_.pop_front())
    send(std::move(failed_.front()), [] {});
  join.finish();
}

void FateKeeper::read(Fates fates, Done<Fates> done) {
  const FateQuery& query = fates.query();
  const Rings rings = query.topic.empty() ? rings_of_user(query.user) : rings_of_topics(ring_index_of(query.topic));
  has_room_for(FateClass::acks);
  fates.note_forgotten(skipped_at_);
  storage_.read_rings(rings, [this, fates = std::move(fates),
                              done = std::move(done)](const Result<std::vector<Rings::Ring>>& read) mutable {
    if (!read) return done(read.error());
    try {
      for (const Rings::Ring& ring : *read) read_ring(ring, fates);
    } catch (const encoding::Damaged&) {
      fates.note_forgotten(now_());
    }
    done(std::move(fates));
  });
}

void FateKeeper::erase(const std::string& user, Done<Nothing> done) {
  const Rings rings = rings_of_user(user);
  std::erase_if(failed_, [&rings](const Batch& each) { return each.rings.name == rings.name; });
  storage_.erase_rings(rings, std::move(done));
}

}  // namespace ramen::shared
