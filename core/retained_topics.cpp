#include "core/retained_topics.hpp"

#include <algorithm>

#include "core/late_arrivals.hpp"
#include "core/log.hpp"

namespace ramen {

std::size_t RetainedTopics::entry_bytes(const Message& message) {
  constexpr std::size_t node_bytes = 64;
  const auto lists = static_cast<std::size_t>(std::ranges::count(message.topic(), '/')) + 1;
  const auto key = message.dedup_key();
  return (lists + 1) * node_bytes + (key.empty() ? 0 : 96 + message.topic().size() + key.size());
}

std::size_t RetainedTopics::footprint_of(const Message& message) {
  std::size_t bytes = entry_bytes(message);
  for (const auto topic : covering_topics(message.topic())) bytes += topic_bytes + topic.size();
  return bytes;
}

void RetainedTopics::apply(const std::shared_ptr<const Message>& message, Time now) {
  if (message->is_note()) {
    if (const auto noted = find(message->topic(), message->id))
      remove(*noted, noted->expires_at <= now ? Fate::expired : Fate::withdrawn, now);
    return;
  }
  const bool has_key = !message->dedup_key().empty() && !by_dedup_key_.empty();
  if (const auto keyed = has_key ? by_dedup_key_.find(dedup_scope(*message)) : by_dedup_key_.end();
      keyed != by_dedup_key_.end()) {
    const Message& held = *keyed->second;
    if (is_overtaken_by(*message, held)) {
      if (message->retain && observer_) observer_->on_leave(*message, Fate::replaced);
      return;
    }
    remove(held, held.expires_at <= now ? Fate::expired : Fate::replaced, now);
  }
  if (message->retain) add(message, now);
}

RetainedTopics::Topic& RetainedTopics::make_topic(std::string_view name) {
  if (const auto known = topics_.find(name); known != topics_.end()) return known->second;
  auto& [key, topic] = *topics_.try_emplace(std::string(name)).first;
  topic.name = &key;
  topic.first_list = std::exchange(next_list_, next_list_ + list_count);
  bytes_ += topic_bytes + key.size();
  if (const auto slash = name.rfind('/'); slash != name.npos) {
    topic.parent = &make_topic(name.substr(0, slash));
    ++topic.parent->children;
  }
  return topic;
}

void RetainedTopics::add(const std::shared_ptr<const Message>& message, Time now) {
  Topic& topic = make_topic(message->topic());
  const Position position = message->position;
  if (topic.losses && position <= topic.losses->own.dropped_to[origin_of(*message)]) {
    note_pushed_out(topic, *message);
    if (observer_) observer_->on_leave(*message, Fate::dropped);
    return;
  }
  lists_.emplace(std::pair(own_list(topic, *message), position), message);
  for (const Topic* above = topic.parent; above; above = above->parent)
    lists_.emplace(std::pair(list_below(*above, *message), position), message);
  expiries_.emplace_hint(expiries_.end(), std::pair(message->expires_at, position), message.get());
  if (!message->dedup_key().empty()) by_dedup_key_.emplace(dedup_scope(*message), message.get());
  bytes_ += entry_bytes(*message);
  if (topic.losses) set_forgotten_at(topic, never);
  if (++topic.messages[origin_of(*message)] <= most_) return;
  const Message& oldest = *lists_.lower_bound({own_list(topic, *message), 0})->second;
  remove(oldest, oldest.expires_at <= now ? Fate::expired : Fate::dropped, now);
}

void RetainedTopics::remove(const Message& message, Fate fate, Time now) {
  Topic& topic = topics_.find(message.topic())->second;
  const Position position = message.position;
  const auto kept = lists_.extract({own_list(topic, message), position});
  for (const Topic* above = topic.parent; above; above = above->parent)
    lists_.erase({list_below(*above, message), position});
  expiries_.erase({message.expires_at, position});
  if (!message.dedup_key().empty()) by_dedup_key_.erase(dedup_scope(message));
  bytes_ -= entry_bytes(message);

  RetainedLosses lost;
  if (fate == Fate::dropped) lost.overflowed = {lost.dropped_to[origin_of(message)] = position, message.id};
  if (fate == Fate::expired && message.has_default_ttl) lost.expired = {position, message.id};
  if (!lost.is_empty()) add_losses(topic, lost);
  if (fate == Fate::dropped) note_pushed_out(topic, message);
  if (observer_ && !lost.is_empty()) observer_->on_losses(*topic.name, topic.losses->own);
  if (observer_) observer_->on_leave(message, fate);

  --topic.messages[origin_of(message)];
  if (topic.has_messages()) return;
  topic.losses && !topic.losses->own.is_empty() ? set_forgotten_at(topic, now + loss_memory) : prune(&topic);
}

void RetainedTopics::restore_losses(std::string_view topic, const RetainedLosses& losses, Time now) {
  Topic& made = make_topic(topic);
  add_losses(made, losses);
  set_forgotten_at(made, now + loss_memory);
}

void RetainedTopics::add_losses(Topic& topic, const RetainedLosses& losses) {
  for (Topic* each = &topic; each; each = each->parent) {
    if (!each->losses) {
      each->losses = std::make_unique<Losses>();
      bytes_ += sizeof(Losses);
    }
    each->losses->all.extend(losses);
  }
  topic.losses->own.extend(losses);
}

void RetainedTopics::note_pushed_out(Topic& topic, const Message& message) {
  topic.losses->needed_until = std::max(topic.losses->needed_until, message.expires_at);
  set_forgotten_at(topic, topic.losses->forgotten_at);
}

void RetainedTopics::set_forgotten_at(Topic& topic, Time time) {
  time = std::max(time, topic.losses->needed_until);
  forgetting_.erase({std::exchange(topic.losses->forgotten_at, time), *topic.name});
  if (time != never) forgetting_.emplace(time, *topic.name);
}

void RetainedTopics::prune(Topic* topic) {
  while (topic && !topic->has_messages() && topic->children == 0 && (!topic->losses || topic->losses->own.is_empty())) {
    Topic* parent = topic->parent;
    if (parent) --parent->children;
    bytes_ -= topic_bytes + topic->name->size() + (topic->losses ? sizeof(Losses) : 0);
    topics_.erase(topics_.find(*topic->name));
    topic = parent;
  }
}

void RetainedTopics::expire(Time now, std::size_t most_work) {
  for (; most_work > 0 && !expiries_.empty() && expiries_.begin()->first.first <= now; --most_work)
    remove(*expiries_.begin()->second, Fate::expired, now);
  for (; most_work > 0 && !forgetting_.empty() && forgetting_.begin()->first <= now; --most_work) {
    Topic& topic = topics_.find(forgetting_.begin()->second)->second;
    set_forgotten_at(topic, never);
    topic.losses->own = {};
    if (observer_) observer_->on_losses(*topic.name, {});
    prune(&topic);
  }
}

RetainedView RetainedTopics::read(std::string_view topic, std::size_t most, Position last, Priority lowest) const {
  RetainedView view;
  const auto found = topics_.find(topic);
  if (found == topics_.end()) return view;
  const Topic& read = found->second;
  if (read.losses) view.losses = read.losses->all;
  const std::uint64_t own = read.first_list + first_own_list;
  for (std::uint64_t list = read.children > 0 ? read.first_list : own; list < read.first_list + list_count; ++list) {
    std::size_t count = 0;
    for (auto next = std::make_reverse_iterator(lists_.upper_bound({list, last}));
         next != lists_.rend() && next->first.first == list; ++next) {
      if (list < own && count++ == most) {
        view.left_out.extend({next->second->position, next->second->id});
        break;
      }
      if (next->second->priority <= lowest) view.messages.push_back(next->second);
    }
  }
  std::ranges::sort(view.messages, {}, &Message::position);
  return view;
}

std::shared_ptr<const Message> RetainedTopics::find(std::string_view topic, const MessageId& id) const {
  const auto found = topics_.find(topic);
  if (found == topics_.end()) return nullptr;
  const std::uint64_t first = found->second.first_list;
  for (auto next = lists_.lower_bound({first + first_own_list, 0});
       next != lists_.end() && next->first.first < first + list_count; ++next) {
    if (next->second->id == id) return next->second;
  }
  return nullptr;
}

}  // namespace ramen
