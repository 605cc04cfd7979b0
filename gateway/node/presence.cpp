#include "gateway/node/presence.hpp"

#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "protocol/presence_json.hpp"

namespace ramen {
namespace {

Duration steady_time() {
  return std::chrono::duration_cast<Duration>(instant_now().time_since_epoch());
}

}  // namespace

Presence::Presence(Loop& loop, const Settings& settings, Store& store, const PerLoop<Presence>& all)
    : loop_(loop), settings_(settings), store_(store), shared_(store.shared_presence()), all_(all) {
  if (shared_) shared_->set_listener(*this);
}

void Presence::check_kept(std::string_view topic) const {
  if (!settings_.keeps_presence(topic))
    throw invalid("topic", "presence is not kept for the topic {}, which no --presence covers", excerpt(topic));
}

void Presence::check_heard(std::string_view topic) const {
  const std::string_view subject = subject_of_presence(topic);
  const auto is_below = [subject](std::string_view kept) { return covers(subject, kept); };
  if (subject == topic || subject == root_topic || settings_.is_relay() ||
      std::ranges::any_of(settings_.presence, is_below))
    return;
  check_kept(subject);
}

void Presence::read(const PresenceQuery& query, Done<PresencePage> done) {
  if (shared_) return shared_->read(query, std::move(done));
  const auto call = [query](Presence& owner, Done<PresencePage> answer) {
    owner.loop_.post([answer = std::move(answer), page = owner.book_.read(query)] { answer(page); });
  };
  all_.ask<PresencePage>(loop_, query.topic, call, std::move(done));
}

void Presence::count(const PresenceChange& connection) {
  if (!connection.is_online) return book_.leave(connection.topic, connection.user, steady_time());
  if (book_.join(connection.topic, connection.user)) on_changed_here(connection);
}

void Presence::tick() {
  for (const PresenceChange& change : book_.take_gone(steady_time())) on_changed_here(change);
}

void Presence::on_changed_here(const PresenceChange& change) {
  shared_ ? shared_->set(change) : on_presence_changed(change);
}

void Presence::on_presence_changed(const PresenceChange& change) {
  const Time now = time_now();
  store_.broadcast({presence_publication(change, message_ids().next(now), now)}, [](const auto&) {});
  const auto kind = change.is_online ? RoomEvent::Kind::online : RoomEvent::Kind::offline;
  if (const auto room = room_of(change.topic)) store_.tell_room({std::string(*room), kind, change.user});
}

void Presence::on_presence_lost() {
  book_.for_each([this](const PresenceChange& each) { shared_->set(each); });
}

void Attendance::set(const Presence& presence, const std::string& user, const std::vector<std::string>& topics) {
  Places now{user, {}};
  for (const auto& topic : topics) {
    if (presence.settings_.keeps_presence(topic)) now.topics.insert(topic);
  }
  const Places before = places_ ? std::move(*places_) : Places();
  const auto count_missing = [&presence](const Places& places, const Places& others, bool is_online) {
    for (const auto& topic : places.topics) {
      if (others.topics.contains(topic)) continue;
      presence.all_.run_for(
          topic, [change = PresenceChange{topic, places.user, is_online}](Presence& owner) { owner.count(change); });
    }
  };
  count_missing(now, before, true);
  count_missing(before, now, false);
  places_ = now.topics.empty() ? nullptr : std::make_unique<Places>(std::move(now));
}

void Attendance::end(const Presence& presence) {
  if (places_) set(presence, {}, {});
}

}  // namespace ramen
