#include "gateway/store/shared/event_queue.hpp"

#include "protocol/event_json.hpp"

namespace ramen::shared {

std::string receipt_key(const Event& event) {
  const DeviceName device = event.device.value_or(DeviceName{"", ""});
  return joined_key({event.user, device.device, device.app, event.message_id.text()});
}

EventQueue::EventQueue(Context& context, LogPublisher& publisher)
    : context_(context), publisher_(publisher), ids_(context.random()) {
  context.shard.on_event([this](const Event& event) { add(event); });
}

/// A receipt is published before the record that accounts for it is saved, so after a conflict or a crash it is made
/// again. Its key keeps that from showing.
void EventQueue::add(const Event& event) {
  if (captured_) return captured_->push_back(event);
  const bool is_note = event.kind == EventKind::note;
  if (queue_.size() >= context_.limits.queue_messages && !is_note && event.kind != EventKind::unacked) return;
  const Time now = context_.host.now();
  Publication publication = is_note ? Publication{event.message->unstored_copy(), {event.user}, {}}
                                    : event_publication(event, ids_.next(now), now);
  // A repeated note does no harm.
  publication.may_be_retried = !is_note;
  if (!event.is_presence() && !is_note) publication.idempotency_key = receipt_key(event);
  if (is_note) ++notes_[event.user];
  queue_.push_back({event.user, std::move(publication)});
  if (!std::exchange(is_sending_, true)) context_.host.post([this] { send(); });
}

void EventQueue::when_stored(const Done<Nothing>& done) {
  if (queue_.empty()) return done(Nothing());
  waiters_.emplace_back(stored_ + queue_.size(), done);
}

void EventQueue::ack(const Ack& ack, const Done<std::size_t>& done) {
  std::size_t pending = 0;
  if (const auto error = error_of([&] { pending = context_.shard.ack(ack, context_.host.now()); }))
    return context_.answer_soon(done, *error);
  if (!notes_.contains(ack.key.user)) return context_.answer_soon(done, pending);
  when_stored([pending, done](const Result<Nothing>& stored) { done(stored ? Result(pending) : stored.error()); });
}

void EventQueue::tick() {
  if (!queue_.empty() && !std::exchange(is_sending_, true)) send();
}

/// Only one user's events have an order, so a batch ends before a user's event on a second topic.
void EventQueue::send() {
  constexpr std::size_t most_events = 1000;
  std::vector<Publication> batch;
  std::unordered_map<std::string_view, std::string_view> topics;
  for (const auto& [user, publication] : queue_) {
    const std::string_view topic = publication.message->topic();
    if (batch.size() == most_events || topics.try_emplace(user, topic).first->second != topic) break;
    batch.push_back(publication);
  }
  const std::size_t count = batch.size();
  publisher_.publish(std::move(batch), LogPublisher::Origin::event, [this, count](const auto& ids) {
    on_sent(count, ids ? std::nullopt : std::optional(ids.error()));
  });
}

void EventQueue::on_sent(std::size_t count, const std::optional<Error>& error) {
  if (!error) {
    for (std::size_t i = 0; i < count; ++i, queue_.pop_front()) {
      const auto& [user, publication] = queue_.front();
      if (publication.message->is_note() && --notes_[user] == 0) notes_.erase(user);
    }
    stored_ += count;
  }
  is_sending_ = !error && !queue_.empty();
  if (is_sending_) send();
  std::vector<Done<Nothing>> ended;
  for (; !waiters_.empty() && (error || waiters_.front().first <= stored_); waiters_.pop_front())
    ended.push_back(std::move(waiters_.front().second));
  for (const auto& done : ended) log::contain([&] { done(error ? Result<Nothing>(*error) : Nothing()); });
}

}  // namespace ramen::shared
