#include "routing.hpp"

#include <algorithm>

namespace ramen::test::simulation {

void Routing::add(const Published& message) {
  const bool to_user = std::ranges::count(message.users, user_) > 0;
  if (!to_user && message.topic.empty()) return;
  history_.emplace_back(&message);
  bool matched = false;
  for (auto& [name, device] : devices_) {
    if (to_user ? !message.matches(name) : !device.topics.covers(message.topic)) continue;
    device.changes.push_back({.message = &message});
    matched = true;
    for (Change& older : waiting_) {
      if (message.replaces(*older.message) && older.message->matches(name)) older.may_be_gone = true;
    }
  }
  if (!to_user) return;
  note_replaced(message);
  mail_.push_back({&message});
  if (!matched) waiting_.push_back({.message = &message, .waited = true});
  bound_waiting(message);
}

void Routing::note_replaced(const Published& newer) {
  for (Mail& mail : mail_) {
    if (!newer.replaces(*mail.message)) continue;
    if (newer.matches(mail.message->device)) {
      end(mail, newer.accepted_time, &Mail::replaced_at);
      mail.may_be_settled = true;
    } else if (mail.message->device.empty()) {
      mail.may_be_settled = true;
    }
  }
}

/// Each address and priority has a mailbox's bounds. Newer messages count towards them even if they found a device.
void Routing::bound_waiting(const Published& message) {
  std::erase_if(addressed_,
                [&](const Published* older) { return message.replaces(*older) && older->device == message.device; });
  addressed_.push_back(&message);
  Room room(*limits_);
  for (auto each = addressed_.rbegin(); each != addressed_.rend(); ++each) {
    const Published& held = **each;
    if (held.device != message.device || held.priority != message.priority) continue;
    if (held.expires_at <= message.published_at || room.add(held)) continue;
    has_overflowed_ = find_mail(held)->may_have_ended = true;
    const auto copy = std::ranges::find(waiting_, &held, &Change::message);
    if (copy == waiting_.end()) continue;
    copy->overflowed = true;
    waiting_overflowed_until_ = std::max(waiting_overflowed_until_, held.expires_at);
  }
}

void Routing::end(Mail& mail, Time time, Time Mail::* cause) {
  mail.has_ended = true;
  mail.*cause = std::min(mail.*cause, time);
  std::erase_if(waiting_, [&](const Change& each) { return each.message == mail.message; });
}

void Routing::add(const Recall& recall) {
  if (recall.message->topic.empty() && recall.user != user_) return;
  history_.emplace_back(recall);
  if (Mail* mail = find_mail(*recall.message)) end(*mail, recall.time);
  for (auto& [name, device] : devices_) device.changes.push_back({Change::Kind::withdraw, recall.message, recall.at});
}

void Routing::add(const Request& request) {
  using enum Request::Kind;
  history_.emplace_back(request);
  if (request.kind == connect || request.kind == change_topics) change_device(request);
  if (request.kind == forget) devices_.erase(request.device);
  if (request.kind == ack) acknowledge(request);
  if (request.kind == grant || request.kind == ungrant) change_grants(request);
  if (request.kind == erase) erase_all(request.time);
}

void Routing::change_device(const Request& request) {
  Device& device = devices_[request.device];
  if (device.known_at == 0) device.known_at = device.changed_at = device.era = request.at;
  if (request.kind == Request::Kind::connect) claim(request, device);
  HeldTopics held = narrowed(request.topics, request.token, grants_);
  held.barred = narrowed(device.own, request.token, grants_).barred;
  set_topics(device, held, request);
  device.counts_on_from = std::max(device.counts_on_from, request.counts_on_from);
  if (request.begins_era) device.era = request.at;
}

void Routing::set_topics(Device& device, const HeldTopics& held, const Request& request) const {
  TopicSet all = grants_;
  for (const auto& topic : held.own.list()) all.add(topic);
  if (device.own != held.own || device.topics != all) device.changed_at = request.at;
  device.own = held.own;
  const TopicSet before = std::exchange(device.topics, all);
  for (const std::string_view topic : topic_names) {
    if (!all.covers(topic) && (held.barred.covers(topic) || !may_hold(request.token, {}, topic)))
      device.changes.push_back({.kind = Change::Kind::take_back, .topic = topic});
  }
  gain(device, before, request);
}

void Routing::gain(Device& device, const TopicSet& before, const Request& request) const {
  TopicSet replayed;
  if (request.replay) replayed = request.replayed.list().empty() ? device.topics : request.replayed;
  for (const auto& topic : device.topics.list()) {
    if (!before.covers(topic) && !replayed.has(topic))
      gain(device, *request.retained, {topic, request.at, request.time, before});
  }
  for (const auto& topic : replayed.list())
    gain(device, *request.retained, {topic, request.at, request.time, {}, request.replay});
}

void Routing::gain(Device& device, const RetainedModel& retained, const RetainedModel::Claim& claim) const {
  using enum Change::Kind;
  if (claim.topic == root_topic) return;
  const RetainedModel::Offer offer = retained.offer(claim, *limits_);
  for (const auto& [gap, is_due] :
       {std::pair{Gap::overflow, offer.has_overflowed}, {Gap::expired, offer.has_expired}}) {
    if (is_due != Likelihood::no)
      device.changes.push_back({.kind = is_due == Likelihood::yes ? miss : may_miss, .at = claim.at, .gap = gap});
  }
  for (const RetainedModel::Item& item : offer.items) {
    if (item.is_sure && item.fits) device.changed_at = claim.at;
    device.changes.push_back({.kind = Change::Kind::gain,
                              .message = item.message,
                              .at = claim.at,
                              .overflowed = !item.fits,
                              .may_be_gone = !item.is_sure,
                              .is_replay = claim.replay.has_value(),
                              .time = claim.time});
  }
}

void Routing::claim(const Request& request, Device& device) {
  device.has_connected = true;
  device.changes.insert(device.changes.end(), request.kept.begin(), request.kept.end());
  for (const Change& copy : std::exchange(waiting_, {})) {
    if (!copy.message->matches(request.device)) {
      waiting_.push_back(copy);
    } else if (request.time < copy.message->expires_at && !is_replaced(*copy.message, request.device)) {
      device.changes.push_back(copy);
    }
  }
}

void Routing::acknowledge(const Request& request) {
  using enum Change::Kind;
  const auto [message, is_sure] = request.acked;
  Mail& mail = *find_mail(*message);
  mail.may_be_settled = true;
  if (is_sure) {
    end(mail, request.time);
    mail.acked_at = mail.acked_at == 0 ? request.at : mail.acked_at;
  }
  for (auto& [name, device] : devices_) {
    if (name != request.device) {
      if (message->once) device.changes.push_back({is_sure ? withdraw : may_withdraw, message, request.at});
    } else if (is_sure) {
      device.changes.push_back({acked, message});
    }
  }
}

void Routing::change_grants(const Request& request) {
  const bool adds = request.kind == Request::Kind::grant;
  const TopicSet before = grants_;
  adds ? grants_.add(request.topic) : grants_.remove(request.topic);
  for (auto& [name, device] : devices_) {
    HeldTopics held{device.own};
    if (!adds) {
      held.own.remove(request.topic);
      held.barred.add(request.topic);
    }
    if (before != grants_ || held.own != device.own) device.regranted_at = request.at;
    set_topics(device, held, request);
  }
}

void Routing::erase_all(Time time) {
  for (Mail& mail : mail_) end(mail, time);
  devices_.clear();
  grants_ = {};
  addressed_.clear();
  waiting_overflowed_until_ = {};
  has_overflowed_ = false;
}

void Routing::undo_requests_after(Moment moment) {
  const auto is_undone = [moment](const auto& event) {
    const auto* request = std::get_if<Request>(&event);
    return request && request->at > moment;
  };
  if (std::ranges::none_of(history_, is_undone)) return;
  Routing kept(user_, *limits_);
  for (const auto& event : history_) {
    if (const auto* message = std::get_if<const Published*>(&event)) {
      kept.add(**message);
    } else if (const auto* recall = std::get_if<Recall>(&event)) {
      kept.add(*recall);
    } else if (const auto* at = std::get_if<Moment>(&event)) {
      kept.go_back(*at);
    } else if (!is_undone(event)) {
      kept.add(std::get<Request>(event));
    }
  }
  *this = std::move(kept);
}

void Routing::go_back(Moment at) {
  history_.emplace_back(at);
  for (auto& [name, device] : devices_) device.era = at;
}

const Routing::Device* Routing::find(const std::string& device) const {
  const auto found = devices_.find(device);
  return found == devices_.end() ? nullptr : &found->second;
}

Routing::Mail* Routing::find_mail(const Published& message) {
  const auto found = std::ranges::find(mail_, &message, &Mail::message);
  return found == mail_.end() ? nullptr : &*found;
}

bool Routing::is_accepted(const Published& message) const {
  return std::ranges::any_of(history_, [&](const auto& event) {
    const auto* accepted = std::get_if<const Published*>(&event);
    return accepted && *accepted == &message;
  });
}

bool Routing::is_recalled(const Published& message) const {
  return std::ranges::any_of(history_, [&](const auto& event) {
    const auto* recall = std::get_if<Recall>(&event);
    return recall && recall->message == &message;
  });
}

bool Routing::is_waiting(const Published& message) const {
  return std::ranges::count(waiting_, &message, &Change::message) > 0;
}

bool Routing::is_replaced(const Published& message, std::string_view device) const {
  return !message.dedup_key.empty() && std::ranges::any_of(history_, [&](const auto& event) {
    const auto* newer = std::get_if<const Published*>(&event);
    return newer && (*newer)->replaces(message) && (*newer)->matches(device);
  });
}

}  // namespace ramen::test::simulation
