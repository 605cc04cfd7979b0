#include "gateway/store/shared/announcer.hpp"

#include "core/store_errors.hpp"

#include <map>

namespace ramen::shared {

void Announcer::broadcast(const std::vector<Publication>& publications, Done<Nothing> done) {
  if (publications.empty()) return context_.answer_soon(std::move(done), Nothing());
  if (unsent_bytes_ > 16 * mib && !is_reserved(publications.front().message->topic()))
    return context_.answer_soon(std::move(done),
                                store_unavailable("too many volatile messages are on their way to it"));
  std::map<std::string, std::vector<std::shared_ptr<const std::string>>> by_log;
  for (const Publication& publication : publications) {
    const auto entry = std::make_shared<const std::string>(encode_entry(*publication.message));
    const auto topics = covering_topics(publication.message->topic());
    for (const auto& user : publication.users) by_log[user_log(user)].push_back(entry);
    for (const auto topic : topics) by_log[topic_log(topic)].push_back(entry);
    unsent_bytes_ += entry->size() * (publication.users.size() + topics.size());
  }
  const Join join = join_for(std::move(done));
  for (auto& [log, entries] : by_log) {
    join.add();
    unsent_.push_back({log, std::move(entries), join});
  }
  send();
  join.finish();
}

/// Stored messages share the way to the store, so only a little is on it at a time.
void Announcer::send() {
  for (; !unsent_.empty() && bytes_in_flight_ < 256 * kib; unsent_.pop_front()) {
    const Call& call = unsent_.front();
    std::string entries;
    for (const auto& entry : call.entries) entries += *entry;
    unsent_bytes_ -= entries.size();
    bytes_in_flight_ += entries.size();
    context_.storage.announce(call.log, entries,
                              [this, bytes = entries.size(), join = call.join](const Result<Nothing>& sent) {
                                bytes_in_flight_ -= bytes;
                                send();
                                join.finish(sent);
                              });
  }
}

void Announcer::on_announced(const std::string& log, std::string_view entries) {
  const Time now = context_.host.now();
  while (!entries.empty()) {
    const auto message = take_entry(entries, 0);
    message->is_volatile = true;
    if (context_.quotas.admit_volatile(*message, context_.limits)) context_.sharing.deliver_volatile(log, message, now);
  }
}

}  // namespace ramen::shared
