#include "gateway/store/shared/log_publisher.hpp"

#include <algorithm>

#include "core/idempotency.hpp"
#include "core/notes.hpp"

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
  const Message& message = *publication.message;
  const std::size_t logs = message.retain ? covering_topics(message.topic()).size() - 1 : publication.users.size();
  return weight_of(message) * std::max<std::size_t>(logs, 1);
}

Append::Retaining retaining_of(const Message& message, std::string_view log) {
  using enum Append::Retaining;
  if (is_retained_in(subject_of(log), message)) return retains;
  return message.dedup_key().empty() || message.topic().empty() ? nothing : may_replace;
}

}  // namespace

void LogPublisher::publish(std::vector<Publication> publications, Origin origin, Done<std::vector<MessageId>> done) {
  std::size_t bytes = 0;
  Priority lowest = Priority::high;
  bool waits = origin == Origin::chat || origin == Origin::note || context_.options.waits_for_all;
  std::vector<Item> items;
  items.reserve(publications.size());
  for (Publication& publication : publications) {
    bytes += copies_bytes(publication);
    lowest = std::max(lowest, publication.message->priority);
    waits = waits || publication.message->priority == Priority::high;
    items.push_back({std::move(publication)});
  }
  if (origin != Origin::event && origin != Origin::note) {
    if (auto full = context_.storage.refusal_of(lowest, context_.quotas.unanswered_bytes.used() + bytes))
      return context_.answer_soon(std::move(done), *full);
  }
  const Safety safety = origin == Origin::event ? Safety::replica_if_able : waits ? Safety::replica : Safety::primary;
  Request& request =
      requests_.emplace_back(Request{std::move(items), origin, safety, std::move(done), context_.host.instant()});
  request.place = std::prev(requests_.end());
  request.charge = Charge(context_.quotas.unanswered_bytes, bytes);
  claim_keys(request);
  schedule_fallbacks(request);
  if (request.open == 0) make_ready(request);
}

/// Before their messages are appended, since a log's own place on an agenda may be lost with the gateway that gives it.
void LogPublisher::schedule_fallbacks(Request& request) {
  DueNames names;
  const auto send = [&] {
    ++request.open;
    context_.storage.schedule_safely(fallback_agenda, std::exchange(names, {}), request.safety,
                                     [this, &request](const Result<Nothing>& scheduled) {
                                       if (!scheduled) request.error = scheduled.error();
                                       if (--request.open == 0) make_ready(request);
                                     });
  };
  for (const Item& item : request.items) {
    if (!item.publication.message->has_fallback()) continue;
    for (const auto& user : item.publication.users) {
      names.push_back(fallback_on_agenda(*item.publication.message, user));
      if (names.size() == Storage::most_scheduled) send();
    }
  }
  if (!names.empty()) send();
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

void LogPublisher::turn() {
  is_turn_requested_ = false;
  const Instant now = context_.host.instant();
  std::vector<Step> steps(1);
  steps.front().calls.reserve(ready_.size());
  for (Request* request : std::exchange(ready_, {})) {
    request->sent_at = now;
    bool goes_on = request->unheld.empty();
    for (Part& part : std::exchange(request->unheld, {}))
      plan({request, part.item, false}, std::move(part.log), {1, request->items[part.item].entry.size()},
           steps.front());
    for (std::size_t step = 0; goes_on && request->next < request->items.size(); ++step) {
      if (step == steps.size()) steps.emplace_back();
      goes_on = plan_step(*request, steps[step]);
    }
    if (request->open == 0) make_ready(*request);
  }
  for (Step& step : steps) std::ranges::move(step.calls, std::back_inserter(unsent_));
  send_calls();
  answer_finished();
}

/// A step is a run of messages to users, or to one topic. Those that may share a device then share a log. Gives whether
/// the next step may be sent before this one is answered.
///
/// Nothing may overtake a topic's step that could be repeated, so it is one call for each log, and is waited for. One
/// that reaches all its logs at the same moment needs no repeat. The last step is not joined like that, so that it can
/// share its calls with other requests.
bool LogPublisher::plan_step(Request& request, Step& step) const {
  const bool is_one_stream = context_.storage.is_one_stream();
  if (!request.items[request.next].publication.users.empty()) {
    plan_users(request, step);
    return is_one_stream;
  }
  const Run run = next_run(request, false);
  const auto joined = is_one_stream && run.end < request.items.size() ? next_run(request, true) : std::optional<Run>();
  if (!joined || !joined->load.fits_a_call()) {
    plan_run(request, run, true, step);
    return false;
  }
  Step own;
  plan_run(request, *joined, false, own);
  for (Call& call : own.calls) {
    call.joins_next = &call != &own.calls.back();
    step.calls.push_back(std::move(call));
  }
  return true;
}

void LogPublisher::plan_users(Request& request, Step& step) {
  for (; request.next < request.items.size(); ++request.next) {
    Item& item = request.items[request.next];
    if (item.publication.users.empty()) return;
    item.entry = encode_entry(*item.publication.message);
    for (const auto& user : item.publication.users)
      plan({&request, request.next, false}, user_log(user), {1, item.entry.size()}, step);
  }
}

/// As many of a topic's messages as fit a call, and one at least. Retained ones go apart from others: a replay sorts
/// them by their positions in one log among those that a device has from another.
LogPublisher::Run LogPublisher::next_run(const Request& request, bool counts_each_log) {
  const Message& first = *request.items[request.next].publication.message;
  Run run{request.next, {}};
  for (; run.end < request.items.size(); ++run.end) {
    const Publication& publication = request.items[run.end].publication;
    const Message& message = *publication.message;
    const bool is_alike = message.topic() == first.topic() && message.retain == first.retain;
    if (!publication.users.empty() || (!is_alike && request.origin != Origin::event)) break;
    const std::size_t copies = counts_each_log ? logged_topics(message.topic()).size() : 1;
    const Load more = run.load + Load{copies, copies * weight_of(message)};
    if (run.end > request.next && !more.fits_a_call()) break;
    run.load = more;
  }
  return run;
}

void LogPublisher::plan_run(Request& request, Run run, bool may_be_repeated, Step& step) {
  for (Load left = run.load; request.next < run.end; ++request.next) {
    Item& item = request.items[request.next];
    const Message& message = *item.publication.message;
    if (!item.is_completed) {
      item.entry = encode_entry(message);
      item.is_new = item.first_id == MessageId();
      for (const auto held : logged_topics(message.topic()))
        plan({&request, request.next, may_be_repeated}, topic_log(held), left, step);
    }
    left = {left.entries - 1, left.bytes - weight_of(message)};
  }
}

/// Adds it to the log's last call if that has `room`, and otherwise to a new one.
void LogPublisher::plan(Call::Item part, std::string log, Load room, Step& step) {
  Request& request = *part.request;
  const Item& item = request.items[part.index];
  const auto [last, is_first] = step.last_call[static_cast<std::size_t>(request.safety)].try_emplace(log);
  const bool is_note = request.origin == Origin::note;
  const auto has_room = [room, is_note](const Call& call) {
    return call.has_note == is_note && (room + Load{call.items.size(), call.bytes}).fits_a_call();
  };
  if (is_first || !has_room(step.calls[last->second])) {
    last->second = step.calls.size();
    step.calls.push_back({std::move(log), request.safety});
  }
  Call& call = step.calls[last->second];
  call.has_note = is_note;
  part.scope = scope_of(item.publication, call.log);
  call.items.push_back(std::move(part));
  call.bytes += item.entry.size();
  ++request.open;
}

/// A window at a time, so that a large message to many users neither fills memory nor holds up other calls for long.
void LogPublisher::send_calls() {
  for (bool is_joined = false; !unsent_.empty() && (is_joined || bytes_in_flight_ < 2 * mib); unsent_.pop_front()) {
    const auto call = std::make_shared<const Call>(std::move(unsent_.front()));
    Append append{call->log, {}};
    // A device may list a message of a topic that no one holds any more.
    const Origin origin = call->items.front().request->origin;
    append.needs_no_hold = is_user_log(call->log) || subject_of(call->log) == loss_topic || call->has_note;
    append.may_pass_limit = origin == Origin::event || call->has_note;
    append.safety = call->safety;
    append.joins_next = is_joined = call->joins_next;
    append.items.reserve(call->items.size());
    for (const Call::Item& part : call->items) {
      const Item& item = part.request->items[part.index];
      append.items.push_back({part.scope, item.entry});
      const Message& message = *item.publication.message;
      append.first_expiry = std::min(
          append.first_expiry, message.has_fallback() ? message.fallback_at() + fallback_grace : message.expires_at);
      append.has_receipts = append.has_receipts || message.receipt;
      append.retaining = std::max(append.retaining, retaining_of(message, call->log));
    }
    append.needs_no_hold = append.needs_no_hold || append.retaining == Append::Retaining::retains;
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
    item.is_heard = item.is_heard || (appended && appended->is_held && !appended->is_unread);
    if (!appended) {
      request.error = appended.error();
    } else if (!appended->is_held) {
      if (call.items[i].may_be_repeated) request.unheld.push_back({call.items[i].index, call.log});
    } else if (repeats < appended->repeats.size() && appended->repeats[repeats].first == i) {
      const MessageId first_id = appended->repeats[repeats++].second;
      if (is_user_log(call.log)) item.first_id = std::max(item.first_id, first_id);
    } else if (is_user_log(call.log)) {
      item.is_new = true;
    }
  }
  if (appended) context_.schedule(call.log, appended->due);

  // Tidying a user's log takes the user's turn, which a save may have while it waits for this very note.
  const bool may_wait = !is_user_log(call.log) || call.items.front().request->origin != Origin::event;
  if (appended && appended->fullness >= 2 && may_wait) {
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
    if (item.is_new && request.origin != Origin::event && counts_as_published(publication)) {
      ++published_;
      context_.recipients.add(publication, context_.host.now());
    }
    if (item.is_new && publication.users.empty() && !clears_room(*publication.message)) {
      const MessageState state = item.is_heard ? MessageState::heard : MessageState::unheard;
      context_.fates.add(*publication.message, request.origin == Origin::note ? MessageState::withdrawn : state);
    }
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
