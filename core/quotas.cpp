#include "core/quotas.hpp"

#include "core/idempotency.hpp"
#include "core/mailbox.hpp"
#include "core/retained_topics.hpp"
#include "core/user.hpp"

namespace ramen {

std::size_t Audiences::reached_by(std::string_view topic) const {
  std::size_t count = 0;
  for (const auto held : covering_topics(topic)) count += counts_[slot_of(held)].load(std::memory_order_relaxed);
  return count;
}

std::size_t Quotas::charge_for(const Message& message) {
  return message.footprint() + (message.is_clients && message.retain ? RetainedTopics::footprint_of(message) : 0);
}

std::optional<Error> Quotas::refusal_of(Priority priority, std::size_t stored, std::size_t resident,
                                        const Limits& limits) const {
  if (const auto most = stored_bytes_for(priority, limits.stored_bytes); stored_bytes.used() + stored > most) {
    return Error(Cause::store_full,
                 "pending messages would pass {} bytes, the most at {} priority (--max-stored-bytes)", most,
                 name_of(priority));
  }
  if (const auto most = stored_bytes_for(priority, limits.resident_bytes); resident_bytes() + resident > most) {
    return Error(Cause::store_full,
                 "pending messages would take over {} bytes of memory, the most at {} priority (--max-resident-bytes, "
                 "which is for all of --max-stored-bytes but the payloads)",
                 most, name_of(priority));
  }
  return std::nullopt;
}

std::optional<Error> Reservation::add(std::span<const Publication> publications, const Limits& limits) {
  std::size_t messages = 0;
  std::size_t headers = 0;
  std::size_t index = 0;
  Priority lowest = Priority::high;
  std::string_view topic;
  std::size_t audience = 0;
  for (const auto& [message, users, idempotency_key, may_be_retried, client] : publications) {
    if (message->topic() != topic) audience = quotas_->audiences.reached_by(topic = message->topic());
    lowest = std::max(lowest, message->priority);
    messages += message->footprint();
    headers += MessagePool::footprint_of(*message);
    if (message->retain) index += RetainedTopics::footprint_of(*message);
    // At worst each user is new.
    const std::size_t per_log = Log::footprint_of(*message) + (idempotency_key.empty() ? 0 : idempotency_key_bytes);
    index += users.empty() ? per_log + audience * Mailbox::footprint_of(*message)
                           : users.size() * (per_log + first_message_bytes);
  }

  if (auto full = quotas_->refusal_of(lowest, messages + index, headers + index, limits)) return full;
  index_.resize(index_.amount() + index);
  headers_.resize(headers_.amount() + headers);
  return std::nullopt;
}

}  // namespace ramen
