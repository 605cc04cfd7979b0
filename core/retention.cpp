#include "core/retention.hpp"

#include "core/assert.hpp"

namespace ramen {

Retention::Retention(const Limits& limits, Quotas& quotas, bool is_saved)
    : limits_(limits),
      is_saved_(is_saved),
      topics_(limits.topic_messages, this),
      index_charge_(quotas.index_bytes, 0),
      header_charge_(quotas.header_bytes, 0) {}

void Retention::deliver(std::span<const Publication> publications, Time now) {
  const std::scoped_lock lock(mutex_);
  for (const Publication& publication : publications) apply(publication.message, now);
  update_charges();
}

void Retention::apply(const std::shared_ptr<Message>& message, Time now) {
  if (!RetainedTopics::is_concerned_by(*message)) return;
  if (message->retain) header_bytes_ += message->header_bytes();
  topics_.apply(message->retain && is_saved_ && message->has_payload() ? message->without_payload() : message, now);
}

Changes Retention::sweep(Time now) {
  constexpr std::size_t most_work = 5000;
  const std::scoped_lock lock(mutex_);
  topics_.expire(now, most_work);
  update_charges();
  for (const auto& [topic, losses] : std::exchange(unsaved_losses_, {}))
    changes_.topics.push_back({Record::Kind::retained, topic, {}, losses.is_empty() ? "" : encoding::encode(losses)});
  return std::exchange(changes_, {});
}

void Retention::take_back(std::span<const Position> positions) {
  const std::scoped_lock lock(mutex_);
  for (const Position position : positions) {
    const auto loan = loans_.find(position);
    RAMEN_ASSERT(loan != loans_.end());
    if (--loan->second.count > 0) continue;
    if (loan->second.has_left) changes_.released.push_back(position);
    loans_.erase(loan);
  }
}

/// Gives the last position that the record concerns.
Position Retention::restore(const std::string& topic, std::string_view bytes, Time now) {
  const auto losses = encoding::decode<RetainedLosses>(bytes);
  const std::scoped_lock lock(mutex_);
  topics_.restore_losses(topic, losses, now);
  return std::max(losses.overflowed.position, losses.expired.position);
}

/// Each message comes at its own time, so what was replaced before it expired is not taken for expired.
void Retention::replay(const Publication& publication, std::optional<Fate> ended) {
  const Message& message = *publication.message;
  if (!RetainedTopics::is_concerned_by(message)) return;
  const std::scoped_lock lock(mutex_);
  if (ended) return message.retain ? changes_.released.push_back(message.position) : void();
  topics_.expire(message.published_at);
  apply(publication.message, message.published_at);
}

Retained Retention::lend(const Gain& gain, const Limits& limits, Position last, Time now) {
  const std::scoped_lock lock(mutex_);
  return note_loans(
      retained_for(topics_.read(gain.topic, limits.mailbox_messages, last, gain.lowest), gain, limits, now));
}

Retained Retention::lend(const RetainedQuery& query, Time now) {
  const std::scoped_lock lock(mutex_);
  return note_loans(retained_for(topics_.read(query.topic, most_retained_below(limits_)), query, limits_, now));
}

Retained Retention::note_loans(Retained retained) {
  for (std::size_t i = 0; is_saved_ && i < retained.messages.size(); ++i)
    ++loans_[retained.messages[i]->position].count;
  return retained;
}

std::shared_ptr<const Message> Retention::find(std::string_view topic, const MessageId& id) const {
  const std::scoped_lock lock(mutex_);
  return topics_.find(topic, id);
}

void Retention::update_charges() {
  index_charge_.resize(topics_.footprint());
  header_charge_.resize(header_bytes_);
}

void Retention::on_leave(const Message& message, Fate fate) {
  header_bytes_ -= message.header_bytes();
  if (!is_saved_) return;
  if (fate == Fate::replaced || fate == Fate::withdrawn) changes_.ended.push_back({message.position, fate});
  const auto loan = loans_.find(message.position);
  loan == loans_.end() ? changes_.released.push_back(message.position) : void(loan->second.has_left = true);
}

void Retention::on_losses(const std::string& topic, const RetainedLosses& losses) {
  if (is_saved_) unsaved_losses_[topic] = losses;
}

}  // namespace ramen
