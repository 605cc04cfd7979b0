#include "gateway/store/shared/log_publisher.hpp"

#include <algorithm>

#include "core/idempotency.hpp"
#include "protocol/message_json.hpp"

namespace ramen::shared {
namespace {

std::string scope_of(const Publication& publication, std::string_view log) {
  if (publication.idempotency_key.empty()) return publication.may_be_retried ? retry_scope(*publication.message) : "";
  return is_user_log(log) ? user_key_scope(publication, subject_of(log)) : topic_key_scope(publication);
}

/// A topic's message may be in several logs, or in none, so its first id is kept apart. No one asks for an event's.
bool claims_key(const Publication& publication, LogPublisher::Origin origin) {
  return publication.users.empty() && !publication.idempotency_key.empty() && origin != LogPublisher::Origin::event;
}

std::size_t copies_bytes(const Publication& publication) {
  return weight_of(*publication.message) * std::max<std::size_t>(publication.users.size(), 1);
}

}  // namespace

void LogPublisher::publish(std::vector<Publication> publications, Origin origin, Done<std::vector<MessageId>> done) {
  std::size_t bytes = 0;
  Priority lowest = Priority::high;
  bool waits = origin == Origin::chat || context_.options.waits_for_all;
  std::vector<Item> items;
  items.reserve(publications.size());
  for (Publication& publication : publications) {
    bytes += copies_bytes(publication);
    lowest = std::max(lowest, publication.message->priority);
    waits = waits || publication.message->priority == Priority::high;
    items.push_back({std::move(publication)});
  }
  if (origin != Origin::event) {
    if (auto full = context_.storage.refusal_of(lowest, context_.quotas.unanswered_bytes.used() + bytes))
      return context_.answer_soon(std::move(done), *full);
  }
  const Safety safety = origin == Origin::event ? Safety::replica_if_able : waits ? Safety::replica : Safety::primary;
  Request& request =
      requests_.emplace_back(Request{std::move(items), origin, safety, std::move(done), context_.host.instant()});
  request.place = std::prev(requests_.end());
  request.charge = Charge(context_.quotas.unanswered_bytes, bytes);
  claim_keys(request);
  if (request.open == 0) make_ready(request);
}

void LogPublisher::claim_keys(Request& request) {
  for (Item& item : request.items) {
    if (!claims_key(item.publication, request.origin)) continue;
    const auto on_claimed = [this, &request, &item](const Result<std::string>& first) {
      if (!first) request.error = first.error();
      if (first && !first->empty()) {
        auto& message = item.publication.message;
        item.first_id = decode_id(*first);
        item.is_completed = first->size() > encode_id({}).size();
        message = make_message(draft_of(*message, message->published_at), item.first_id, message->published_at);
      }
      if (--request.open == 0) make_ready(request);
    };
    ++request.open;
    context_.storage.claim_key(topic_key_scope(item.publication), encode_id(item.publication.message->id), false,
                               request.safety, on_claimed);
  }
}

void LogPublisher::make_ready(Request& request) {
  const bool has_more = !request.error && (request.next < request.items.size() || !request.unheld.empty());
  (has_more ? ready_ : finished_).push_back(&request);
  request_turn();
}

void LogPublisher::request_turn() {
  if (!std::exchange(is_turn_requested_, true)) context_.host.post([this] { turn(); });
}

/// A request takes one step at a time, unless the store keeps the order of its calls.
void LogPublisher::turn() {
  is_turn_requested_ = false;
  const bool is_one_stream = context_.storage.is_one_stream();
  const Instant now = context_.host.instant();
  std::vector<Step> steps(1);
  for (Request* request : std::exchange(ready_, {})) {
    request->sent_at = now;
    request->is_repeating = !request->unheld.empty();
    for (Part& part : std::exchange(request->unheld, {})) plan(*request, part.item, std::move(part.log), steps.front());
    for (std::size_t step = 0; !request->is_repeating && request->next < request->items.size(); ++step) {
      if (step == steps.size()) steps.emplace_back();
      plan_step(*request, steps[step]);
      if (!is_one_stream) break;
    }
    if (request->open == 0) make_ready(*request);
  }
  for (Step& step : steps) std::ranges::move(step.calls, std::back_inserter(unsent_));
  send_calls();
  answer_finished();
}

/// A step is a run of messages to users, or to one topic. Those that may share a device then share a log.
void LogPublisher::plan_step(Request& request, Step& step) {
  const std::string_view topic = request.items[request.next].publication.message->topic();
  for (; request.next < request.items.size(); ++request.next) {
    Item& item = request.items[request.next];
    const Message& message = *item.publication.message;
    if (message.topic() != topic && request.origin != Origin::event) return;
    if (item.is_completed) continue;
    item.entry = encode_entry(message);
    item.is_new = item.publication.users.empty() && item.first_id == MessageId();
    for (const auto& user : item.publication.users) plan(request, request.next, user_log(user), step);
    if (!item.publication.users.empty()) continue;
    for (const auto held : logged_topics(message.topic())) plan(request, request.next, topic_log(held), step);
  }
}

/// The store does nothing else during a call, so each is small.
void LogPublisher::plan(Request& request, std::size_t index, std::string log, Step& step) {
  constexpr std::size_t most_items = 128;
  constexpr std::size_t most_bytes = 128 * kib;
  const Item& item = request.items[index];
  const auto [last, is_first] = step.last_call[static_cast<std::size_t>(request.safety)].try_emplace(log);
  const auto has_room = [&](const Call& call) {
    return call.items.size() < most_items && call.bytes + item.entry.size() <= most_bytes;
  };
  if (is_first || !has_room(step.calls[last->second])) {
    last->second = step.calls.size();
    step.calls.push_back({std::move(log), request.safety});
  }
  Call& call = step.calls[last->second];
  call.items.push_back({&request, index, scope_of(item.publication, call.log)});
  call.bytes += item.entry.size();
  ++request.open;
}

/// A window at a time, so that a large message to many users neither fills memory nor holds up other calls for long.
void LogPublisher::send_calls() {
  for (; !unsent_.empty() && bytes_in_flight_ < 2 * mib; unsent_.pop_front()) {
    const auto call = std::make_shared<const Call>(std::move(unsent_.front()));
    Append append{call->log, {}};
    append.needs_no_hold = is_user_log(call->log) || subject_of(call->log) == loss_topic;
    append.may_pass_limit = call->items.front().request->origin == Origin::event;
    append.safety = call->safety;
    append.items.reserve(call->items.size());
    for (const auto& [request, index, scope] : call->items) {
      const Item& item = request->items[index];
      append.items.push_back({scope, item.entry});
      append.first_expiry = std::min(append.first_expiry, item.publication.message->expires_at);
      append.has_receipts = append.has_receipts || item.publication.message->receipt;
    }
    bytes_in_flight_ += call->bytes;
    context_.storage.append(append, [this, call](const Result<Appended>& appended) { on_appended(*call, appended); });
  }
}

void LogPublisher::on_appended(const Call& call, const Result<Appended>& appended) {
  bytes_in_flight_ -= call.bytes;
  std::size_t repeats = 0;
  for (std::size_t i = 0; i < call.items.size(); ++i) {
    Request& request = *call.items[i].request;
    Item& item = request.items[call.items[i].index];
    if (!appended) {
      request.error = appended.error();
    } else if (!appended->is_held) {
      if (!request.is_repeating) request.unheld.push_back({call.items[i].index, call.log});
    } else if (repeats < appended->repeats.size() && appended->repeats[repeats].first == i) {
      const MessageId first_id = appended->repeats[repeats++].second;
      if (is_user_log(call.log)) item.first_id = std::max(item.first_id, first_id);
    } else if (is_user_log(call.log)) {
      item.is_new = true;
    }
  }
  if (appended) context_.schedule(call.log, appended->due);

  if (appended && appended->fullness >= 2) {
    // Publishers outrun the tidying of this log, and so wait for it.
    tidy_(call.log, [this, items = call.items] {
      for (const auto& item : items) finish_part(*item.request);
    });
  } else {
    if (appended && appended->fullness >= 1) tidy_(call.log, [] {});
    for (const auto& item : call.items) finish_part(*item.request);
  }
  send_calls();
}

/// During a slow step, a device may have gone from a log that had yet to get a message to one that had refused it.
void LogPublisher::finish_part(Request& request) {
  if (--request.open > 0) return;
  if (!request.unheld.empty() && context_.host.instant() - request.sent_at < Context::switch_grace)
    request.unheld.clear();
  make_ready(request);
}

void LogPublisher::answer_finished() {
  if (finished_.empty()) return;
  auto answer_all = [this, finished = std::exchange(finished_, {})] {
    for (Request* request : finished) {
      log::contain([&] { answer(*request); });
      requests_.erase(request->place);
    }
  };
  context_.storage.is_one_stream() ? answer_all() : context_.storage.spread_clock(std::move(answer_all));
}

void LogPublisher::answer(Request& request) {
  std::vector<MessageId> ids;
  for (const Item& item : request.items) {
    const Publication& publication = item.publication;
    if (request.error) continue;
    ids.push_back(item.is_new ? publication.message->id : item.first_id);
    if (item.is_new && request.origin != Origin::event && !is_for_queue(publication)) ++published_;
    if (claims_key(publication, request.origin) && !item.is_completed) {
      context_.storage.claim_key(topic_key_scope(publication), encode_id(ids.back()) + completed_mark, true,
                                 Safety::primary, [](const auto&) {});
    }
  }
  commit_time_.record(std::chrono::duration_cast<Duration>(context_.host.instant() - request.started));
  request.error ? request.done(*request.error) : request.done(std::move(ids));
}

void LogPublisher::add_stats(StoreStats& stats) const {
  stats.published += published_;
  stats.commit_time += commit_time_;
}

}  // namespace ramen::shared
