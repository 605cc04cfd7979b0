#include "retained_model.hpp"

#include <algorithm>

namespace ramen::test::simulation {

Likelihood RetainedModel::Entry::is_kept(Time now) const {
  return message->expires_at <= now ? Likelihood::no : opposite(std::max(has_ended, is_pushed_out));
}

void RetainedModel::add(const Published& message, Time now) {
  if (message.topic.empty()) return;
  for (Entry& entry : entries_) {
    if (message.shares_key_with(*entry.message)) end(entry, now);
  }
  if (!message.retain) return;
  entries_.push_back({&message, now});
  push_out(message, now);
}

void RetainedModel::withdraw(const Published& message, Time now) {
  const auto entry = std::ranges::find(entries_, &message, &Entry::message);
  if (entry != entries_.end()) end(*entry, now);
}

/// One that expired on its way to the commit may count as expired, or as ended by the rest of its batch.
void RetainedModel::end(Entry& entry, Time now) {
  entry.has_ended = std::max(entry.has_ended, likelihood(now < entry.message->expires_at, entry.kept_at == now));
}

/// A known limit: one that expires while `newest` is on its way takes no room then, but may when a start replays them.
void RetainedModel::push_out(const Published& newest, Time now) {
  std::size_t least_newer = 0;
  std::size_t most_newer = 0;
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    const Published& message = *entry->message;
    if (message.topic != newest.topic || entry->has_ended == Likelihood::yes) continue;
    const bool counts = &message == &newest || now < message.expires_at;
    const bool may_count = newest.published_at < message.expires_at || entry->kept_at == now;
    entry->is_pushed_out =
        std::max(entry->is_pushed_out, likelihood(counts && least_newer >= most_, may_count && most_newer >= most_));
    least_newer += counts ? 1 : 0;
    most_newer += counts || may_count ? 1 : 0;
  }
}

RetainedModel::Offer RetainedModel::offer(const Claim& claim, const Limits& limits) const {
  Offer offer;
  std::vector<Candidate> all = candidates(claim, limits);
  if (claim.replay && claim.replay->after) {
    if (claim.replay->after->time()) {
      start_after(*claim.replay->after, claim.time, all);
    } else {
      offer.has_expired = Likelihood::yes;
    }
  }
  for (const Candidate& each : all) {
    if (each.is_asked == Likelihood::no) continue;
    if (claim.replay) add_losses(each, claim.time, offer);
    if (each.is_surplus) offer.has_overflowed = std::max(offer.has_overflowed, Likelihood::maybe);
    const Likelihood is_given = std::min(each.is_asked, each.entry->is_kept(claim.time));
    if (is_given != Likelihood::no && !each.is_live && !claim.had.covers(each.entry->message->topic))
      offer.items.push_back({each.entry->message, is_given == Likelihood::yes, !each.is_surplus});
  }
  mark_unfitting(offer, limits);
  return offer;
}

/// Of the topics below, only a mailbox's count of each priority is read, whatever the reader has had.
std::vector<RetainedModel::Candidate> RetainedModel::candidates(const Claim& claim, const Limits& limits) const {
  std::vector<Candidate> all;
  std::array<std::size_t, priority_names.size()> below{};
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    const Published& message = *entry->message;
    if (!covers(claim.topic, message.topic)) continue;
    Candidate& each = all.emplace_back(Candidate{&*entry, message.accepted_at == 0 || message.accepted_at > claim.at});
    const bool may_be_read = entry->is_kept(entry->kept_at == swept_at_ ? Time() : swept_at_) != Likelihood::no;
    if (may_be_read && !each.is_live && message.topic != claim.topic)
      each.is_surplus = ++below[static_cast<std::size_t>(message.priority)] > limits.mailbox_messages;
  }
  std::ranges::reverse(all);
  return all;
}

/// One that is not retained is placed by its id, though racing publishes may have been committed in another order.
void RetainedModel::start_after(const MessageId& id, Time now, std::vector<Candidate>& all) {
  const auto named = std::ranges::find(all, id, [](const Candidate& each) { return each.entry->message->id(); });
  Likelihood is_found = Likelihood::no;
  if (named != all.end() && !named->is_live) {
    const Entry& entry = *named->entry;
    is_found = likelihood(entry.is_kept(now) == Likelihood::yes && !named->is_surplus,
                          entry.is_kept(Time()) != Likelihood::no);
  }
  for (auto each = all.begin(); each != all.end(); ++each) {
    const bool by_id = is_found == Likelihood::yes ? each > named : each->entry->message->id() > id;
    const bool by_order = is_found == Likelihood::no ? by_id : each > named;
    each->is_asked = likelihood(by_id && by_order, by_id || by_order);
  }
}

void RetainedModel::add_losses(const Candidate& candidate, Time now, Offer& offer) {
  const Entry& entry = *candidate.entry;
  const Likelihood is_missed = std::min(candidate.is_asked, candidate.is_live ? Likelihood::maybe : Likelihood::yes);
  offer.has_overflowed = std::max(offer.has_overflowed, std::min(is_missed, entry.is_pushed_out));
  if (entry.message->has_default_ttl && entry.message->expires_at <= now)
    offer.has_expired = std::max(offer.has_expired, std::min(is_missed, entry.is_kept(Time())));
}

void RetainedModel::mark_unfitting(Offer& offer, const Limits& limits) {
  Room room(limits);
  for (const Priority priority : {Priority::high, Priority::medium, Priority::low}) {
    for (auto item = offer.items.rbegin(); item != offer.items.rend(); ++item) {
      if (item->message->priority != priority || room.add(*item->message)) continue;
      item->fits = false;
      offer.has_overflowed = std::max(offer.has_overflowed, Likelihood::maybe);
    }
  }
}

Likelihood RetainedModel::has(const Published& message, Time now) const {
  const auto entry = std::ranges::find(entries_, &message, &Entry::message);
  return entry == entries_.end() ? Likelihood::no : entry->is_kept(now);
}

std::vector<const Published*> RetainedModel::all_that_may_be_kept(Time now) const {
  std::vector<const Published*> kept;
  for (const Entry& entry : entries_) {
    if (entry.is_kept(now) != Likelihood::no) kept.push_back(entry.message);
  }
  return kept;
}

}  // namespace ramen::test::simulation
