#include "gateway/queues/retrying_publisher.hpp"

#include <unordered_set>

#include "gateway/base/clock.hpp"
#include "gateway/regions/publish.hpp"

namespace ramen {

void RetryingPublisher::push(Publication publication, Sent sent) {
  items_.push_back({std::move(publication), std::move(sent)});
  if (!std::exchange(is_busy_, true)) worker_.loop.post(lifetime_.guard([this] { send(Priority::low); }));
}

/// A message does not overtake one with its dedup key, which would then replace it.
void RetryingPublisher::send(Priority lowest) {
  const Time now = time_now();
  std::vector<Publication> batch;
  Chosen chosen;
  std::unordered_set<std::string_view> keys_left;
  Priority lowest_sent = Priority::high;
  std::size_t bytes = 0;
  for (auto item = items_.begin(); item != items_.end() && batch.size() < 1000 && bytes < mib; ++item) {
    const Message& message = *item->publication.message;
    item->is_live = now < message.expires_at;
    if (item->is_live && (message.priority > lowest || keys_left.contains(message.dedup_key()))) {
      if (!message.dedup_key().empty()) keys_left.insert(message.dedup_key());
      continue;
    }
    chosen.push_back(item);
    if (!item->is_live) continue;
    bytes += message.json().size();
    lowest_sent = std::max(lowest_sent, message.priority);
    batch.push_back(item->publication);
  }
  if (batch.empty()) return chosen.empty() ? retry_soon() : finish(chosen);
  const auto on_result = [this, chosen = std::move(chosen), lowest_sent](const auto& published) {
    if (published) return finish(chosen);
    if (published.error().cause != Cause::store_full || lowest_sent == Priority::high) return retry_soon();
    send(lowest_sent == Priority::low ? Priority::medium : Priority::high);
  };
  publish_and_replicate(worker_, std::move(batch), lifetime_.guard(on_result));
}

void RetryingPublisher::finish(const Chosen& chosen) {
  for (const auto item : chosen) {
    item->sent(item->is_live);
    items_.erase(item);
  }
  is_busy_ = !items_.empty();
  if (is_busy_) send(Priority::low);
}

void RetryingPublisher::retry_soon() {
  retry_.start(std::chrono::milliseconds(250), [this] { send(Priority::low); });
}

}  // namespace ramen
