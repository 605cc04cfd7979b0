#include "gateway/store/shared/announcer.hpp"

#include "gateway/base/random.hpp"
#include "protocol/presence_json.hpp"

namespace ramen::shared {

/// Stored messages share the way to the store, so past a few megabytes on it the rest are dropped.
void Announcer::broadcast(const std::vector<Publication>& publications, Done<Nothing> done) {
  constexpr std::size_t most_in_flight = 4 * mib;
  std::map<std::string, std::string> by_log;
  for (const Publication& publication : publications) {
    const std::string entry = encode_entry(*publication.message);
    const auto add = [&](std::string log) {
      if (bytes_in_flight_ >= most_in_flight) return;
      bytes_in_flight_ += entry.size();
      by_log[std::move(log)] += entry;
    };
    for (const auto& user : publication.users) add(user_log(user));
    for (const auto topic : covering_topics(publication.message->topic())) add(topic_log(topic));
  }
  if (by_log.empty()) return context_.answer_soon(std::move(done), Nothing());
  const Join join = join_for(std::move(done));
  for (const auto& [log, entries] : by_log) {
    join.add();
    context_.storage.announce(log, entries, [this, bytes = entries.size(), join](const Result<Nothing>& sent) {
      bytes_in_flight_ -= bytes;
      join.finish(sent);
    });
  }
  join.finish();
}

void Announcer::on_announced(const std::string& log, std::string_view entries) {
  const Time now = context_.host.now();
  while (!entries.empty()) {
    const auto message = take_entry(entries, 0);
    message->is_volatile = true;
    if (context_.quotas.admit_volatile(*message, context_.limits)) context_.sharing.deliver_volatile(log, message, now);
  }
}

void Announcer::tick() {
  const Time now = context_.host.now();
  for (const auto& topic : context_.shard.take_stale_presence(now))
    context_.shard.deliver_volatile(stale_presence_publication(topic, message_ids().next(now), now), now);
}

}  // namespace ramen::shared
