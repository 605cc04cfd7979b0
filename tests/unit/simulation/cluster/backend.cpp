#include "backend.hpp"

#include <fmt/ranges.h>

namespace ramen::test::simulation::cluster {

Backend::Backend(Timeline& timeline, Gateways& gateways)
    : timeline_(timeline),
      gateways_(gateways),
      users_(1 + timeline.dice.below(user_names.size())),
      topic_odds_(timeline.dice.pick(std::array{1U, 2U, 2U, 8U})),
      dedup_odds_(timeline.dice.pick(std::array{2U, 4U, 100U})),
      brief_odds_(timeline.dice.pick(std::array{2U, 6U, 100U})),
      once_odds_(timeline.dice.pick(std::array{2U, 6U, 1000U})),
      fallback_odds_(timeline.dice.pick(std::array{2U, 6U, 1000U})),
      has_defaults_(timeline.dice.one_in(4)),
      retained_sixths_(timeline.dice.pick(std::array{0U, 0U, 0U, 1U, 4U, 5U})) {}

Posted& Backend::add() {
  Posted& posted = posted_.emplace_back();
  posted.index = posted_.size() - 1;
  posted.draft.type = std::to_string(posted.index);
  posted.draft.payload = {"1"};
  posted.draft.ttl = lasting_ttl;
  posted.draft.has_default_ttl = false;
  return posted;
}

void Backend::compose(Posted& posted, std::string_view below) {
  Dice& dice = timeline_.dice;
  MessageDraft& draft = posted.draft;
  if (!below.empty() || dice.one_in(topic_odds_)) {
    while (draft.topic.empty() || (!below.empty() && !covers(below, draft.topic)))
      draft.topic = dice.pick(published_topics);
    draft.retain = dice.below(6) < retained_sixths_;
  } else {
    posted.users.assign(users().begin(), users().end());
    if (!dice.one_in(4)) posted.users = {dice.pick(users())};
    if (dice.one_in(4)) draft.device = dice.pick(std::array{"phone", "tablet"});
    if (dice.one_in(6)) draft.app = dice.pick(std::array{"rides", "eats"});
  }
  if (dice.one_in(dedup_odds_)) draft.dedup_key = dice.pick(std::array{"j", "j", "k"});
  if (dice.one_in(brief_odds_)) draft.ttl = min_ttl * static_cast<int>(1 + dice.below(4));
  draft.has_default_ttl = has_defaults_ && dice.one_in(2);
  draft.priority = dice.one_in(2) ? Priority::medium : static_cast<Priority>(dice.below(priority_names.size()));
  draft.receipt = dice.one_in(4);
  draft.once = draft.topic.empty() && dice.one_in(once_odds_);
  if (draft.topic.empty() && dice.one_in(fallback_odds_)) {
    const Duration time = min_ttl * static_cast<int>(1 + dice.below(3));
    if (time < draft.ttl) draft.fallback_after = time;
  }
  // A connection reads a long payload only when it comes to it.
  if (dice.one_in(12)) draft.payload.bytes.append(3 * kib, '0');
}

void Backend::publish_below(std::string_view topic) {
  Dice& dice = timeline_.dice;
  Request request{{}, dice.pick(std::array{Retry::never, Retry::with_key, Retry::with_id})};
  request.messages.resize(dice.one_in(4) ? 2 + dice.below(4) : 1);
  for (Posted*& posted : request.messages) compose(*(posted = &add()), topic);
  start(std::move(request));
}

void Backend::publish_on(const std::string& topic) {
  Request request{{&add()}};
  request.messages.front()->draft.topic = topic;
  start(std::move(request));
}

void Backend::replace(const Posted& message) {
  Request request{{&add()}};
  MessageDraft& draft = request.messages.front()->draft;
  draft.topic = message.draft.topic;
  draft.dedup_key = message.draft.dedup_key;
  draft.retain = timeline_.dice.one_in(2);
  start(std::move(request));
}

void Backend::publish_to_all() {
  Request request;
  for (const char* user : users()) request.messages.emplace_back(&add())->users = {user};
  for (const char* topic : published_topics) request.messages.emplace_back(&add())->draft.topic = topic;
  start(std::move(request));
}

const Posted* Backend::pick_recent() const {
  std::size_t skipped = timeline_.dice.below(8);
  for (auto each = posted_.rbegin(); each != posted_.rend(); ++each) {
    if (each->users.empty() && skipped-- == 0) return each->id ? &*each : nullptr;
  }
  return nullptr;
}

std::shared_ptr<Message> Backend::make(const Posted& posted) {
  const MessageId id = ids_.next(timeline_.world.now);
  by_id_[id] = &posted;
  return make_message(posted.draft, id, timeline_.world.now);
}

void Backend::start(Request request) {
  const Moment moment = timeline_.world.moment();
  const Time now = timeline_.world.now;
  for (Posted* posted : request.messages) {
    const MessageDraft& draft = posted->draft;
    posted->posted_at = moment;
    posted->posted_time = now;
    posted->expires_at = now + draft.ttl;
    request.first_try.push_back(make(*posted));
    timeline_.note("publish", "m{} to {} {}/{} {}, {}, {} bytes, ttl {} s{}, dedup key '{}'{}{}{}, fallback {} s",
                   posted->index, posted->users, draft.device, draft.app, draft.topic, name_of(draft.priority),
                   draft.payload.bytes.size(), draft.ttl / min_ttl, draft.has_default_ttl ? " by default" : "",
                   draft.dedup_key, draft.receipt ? ", receipt" : "", draft.once ? ", once" : "",
                   draft.retain ? ", retain" : "", draft.fallback_after / min_ttl);
  }
  post(requests_.emplace_back(std::move(request)));
}

void Backend::post(Request& request) {
  constexpr std::size_t most_tries = 4;
  const Time now = timeline_.world.now;
  std::vector<Publication> publications;
  for (std::size_t i = 0; i < request.messages.size(); ++i) {
    Posted& posted = *request.messages[i];
    posted.tried_time = now;
    const bool is_new = ++posted.tries > 1 && request.retry == Retry::with_key;
    publications.push_back({is_new ? make(posted) : request.first_try[i]->unstored_copy(), posted.users,
                            request.retry == Retry::with_key ? posted.draft.type : "",
                            request.retry == Retry::with_id});
  }
  gateways_.ask([this, &request, publications](Gateway& gateway) {
    gateway.store->publish(publications, shared::LogPublisher::Origin::request,
                           [this, &request](const auto& ids) { on_answer(request, ids); });
  });
  const Posted& first = *request.messages.front();
  if (request.retry == Retry::never || first.tries == most_tries) return;
  // Some give up while the first try is under way, and some lose its answer.
  timeline_.after(timeline_.up_to(timeline_.dice.one_in(8) ? 20ms : 2000ms), [this, &request, &first, now] {
    if (timeline_.world.now > now + 1min || (first.accepted_at != not_yet && !timeline_.dice.one_in(8))) return;
    timeline_.note("retry", "m{}", first.index);
    post(request);
  });
}

void Backend::on_answer(const Request& request, const Result<std::vector<MessageId>>& ids) {
  const std::size_t first = request.messages.front()->index;
  timeline_.note(ids ? "accept" : "refused publish", "m{}", first);
  require(ids || (timeline_.faults.any() && ids.error().is_retryable()), "m{} was refused", first);
  for (Posted* posted : request.messages) posted->is_last_try_refused = !ids;
  const Moment moment = timeline_.world.moment();
  for (std::size_t i = 0; ids && i < request.messages.size(); ++i) {
    Posted& posted = *request.messages[i];
    posted.accepted_at = std::min(posted.accepted_at, moment);
    posted.accepted_time = std::min(posted.accepted_time, timeline_.world.now);
    const bool may_differ = posted.users.size() > 1 || timeline_.faults.data_losses;
    require(posted.id.value_or(ids->at(i)) == ids->at(i) || may_differ, "m{} was accepted under two ids", posted.index);
    posted.id = ids->at(i);
  }
}

}  // namespace ramen::test::simulation::cluster
