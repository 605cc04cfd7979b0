#include "gateway/services/queue/retrying_publisher.hpp"

#include <unordered_set>

#include "core/limits.hpp"
#include "gateway/base/backoff.hpp"
#include "gateway/base/clock.hpp"

namespace ramen {

void RetryingPublisher::push(Publication publication, Sent sent) {
  bytes_ += publication.message->json().size();
  publication.may_be_retried = true;
  items_.push_back({std::move(publication), std::move(sent)});
  if (!std::exchange(is_busy_, true)) loop_.post(lifetime_.guard([this] { send(Priority::low); }));
}

/// A message does not overtake one with its dedup key, which would then replace it.
void RetryingPublisher::send(Priority lowest) {
  const std::size_t most = suspects_ > 0 ? 1 : 1000;
  const Time now = time_now();
  std::vector<Publication> batch;
  Chosen chosen;
  std::unordered_set<std::string_view> keys_left;
  std::size_t bytes = 0;
  for (auto item = items_.begin(); item != items_.end() && batch.size() < most && bytes < mib; ++item) {
    const Message& message = *item->publication.message;
    item->is_live = now < message.expires_at;
    if (item->is_live && (message.priority > lowest || keys_left.contains(message.dedup_key()))) {
      if (!message.dedup_key().empty()) keys_left.insert(message.dedup_key());
      continue;
    }
    chosen.push_back(item);
    if (!item->is_live) continue;
    bytes += message.json().size();
    batch.push_back(item->publication);
    if (std::exchange(item->was_sent, true)) batch.back().message = message.unstored_copy();
  }
  if (batch.empty()) return chosen.empty() ? retry_later() : finish(chosen, Ending::expired);
  destination_.send(std::move(batch), lifetime_.guard([this, chosen = std::move(chosen)](Verdict verdict) {
    on_verdict(verdict, chosen);
  }));
}

void RetryingPublisher::on_verdict(Verdict verdict, const Chosen& chosen) {
  std::size_t sent = 0;
  Priority lowest_sent = Priority::high;
  for (const auto item : chosen) {
    if (!item->is_live) continue;
    ++sent;
    lowest_sent = std::max(lowest_sent, item->publication.message->priority);
  }
  if (verdict == Verdict::no_room && lowest_sent != Priority::high)
    return send(lowest_sent == Priority::low ? Priority::medium : Priority::high);
  if (verdict == Verdict::no_room || verdict == Verdict::try_again) return retry_later();
  failures_ = 0;
  if (verdict == Verdict::accepted) return finish(chosen, Ending::accepted);
  if (sent == 1) return finish(chosen, Ending::refused);
  suspects_ = chosen.size();
  send(Priority::low);
}

void RetryingPublisher::finish(const Chosen& chosen, Ending of_live) {
  suspects_ -= std::min(suspects_, chosen.size());
  for (const auto item : chosen) {
    bytes_ -= item->publication.message->json().size();
    item->sent(item->is_live ? of_live : Ending::expired);
    items_.erase(item);
  }
  is_busy_ = !items_.empty();
  if (is_busy_) send(Priority::low);
}

void RetryingPublisher::retry_later() {
  retry_.start(std::min<Duration>(backoff(++failures_), destination_.longest_wait), [this] { send(Priority::low); });
}

}  // namespace ramen
