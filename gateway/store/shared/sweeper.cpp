#include "gateway/store/shared/sweeper.hpp"

#include "core/shared/revocation_log.hpp"

#include <algorithm>

namespace ramen::shared {
namespace {

/// Passes on only whether it has failed.
auto reporting_to(Done<Nothing> done) {
  return [done = std::move(done)](const auto& result) { done(result ? Result<Nothing>(Nothing()) : result.error()); };
}

/// For a name from `visit_on_agenda`.
std::optional<std::string> user_of_fallback(std::string_view name) {
  if (!name.starts_with("fallback:")) return std::nullopt;
  return std::string(subject_of(subject_of(name)));
}

Request sweep_of(std::string_view user) {
  return {Request::Kind::sweep, {std::string(user), {}}};
}

}  // namespace

void Sweeper::tidy(const std::string& log, Done<Nothing> done) {
  const auto [waiting, is_first] = tidying_.try_emplace(log);
  waiting->second.push_back(std::move(done));
  if (!is_first) return;
  const auto finish = reporting_to([this, log](const Result<Nothing>& tidied) {
    const auto ended = tidying_.extract(log);
    for (const auto& each : ended.mapped()) log::contain([&] { each(tidied); });
  });
  if (log == revocations_log) return tidy_revocations(finish);
  is_user_log(log) ? visit_(sweep_of(subject_of(log)), finish) : tidy_topic(log, {}, finish);
}

void Sweeper::tidy_revocations(const Done<Nothing>& done) {
  read_log(context_, revocations_log, 0, 0, [this, done](const Result<Snapshot>& read) {
    if (!read) return done(read.error());
    Tidied tidied;
    const auto error =
        error_of([&] { tidied = shared::tidy_revocations(read->entries, read->head.last, context_.host.now()); });
    error ? done(*error) : save_tidied(context_, *read, std::move(tidied), 0, {revocations_log}, reporting_to(done));
  });
}

void Sweeper::empty_topic(const std::string& log, Done<Nothing> done) {
  tidy_topic(log, {false, false, {}, true}, reporting_to(std::move(done)));
}

/// Gives what is still owed. After a conflict another has just done the same, and the log is due again if need be.
void Sweeper::tidy_topic(const std::string& log, TopicRules rules, Done<Owed> done) {
  read_log(context_, log, 0, 0, [this, log, rules = std::move(rules), done = std::move(done)](Result<Snapshot> result) {
    if (!result || result->head.born == 0) return done(result ? Result(Owed()) : result.error());
    const auto read = std::make_shared<const Snapshot>(std::move(*result));
    const auto replay = [this, log, rules, read, done](const Result<bool>& wants_receipts) mutable {
      if (!wants_receipts) return done(wants_receipts.error());
      TopicRules all = rules;
      all.has_internal_readers = read->head.has_internal_readers;
      all.wants_receipts = *wants_receipts;
      Tidied tidied = shared::tidy_topic(context_.sharing.workspace(), subject_of(log), read->summary.state,
                                         read->entries, read->head.last, all, context_.host.now());
      Owed owed{tidied.summary.owed};
      const UserState& state = tidied.summary.state;
      for (const Position each : owed.positions)
        owed.last = std::max(owed.last, is_withdrawn(state, each) ? state.as_of : each);
      save_tidied(context_, *read, std::move(tidied), 0, {log}, [owed, done](const Result<Saved>& saved) {
        if (!saved) return done(saved.error());
        done(saved->is_saved() ? owed : Owed());
      });
    };
    const bool has_receipts = std::ranges::any_of(read->entries, [](const auto& message) { return message->receipt; });
    has_receipts ? read_receipt_readers(replay) : Done<bool>(replay)(false);
  });
}

/// Gives whether anyone subscribes to the receipts that an offline device can give.
void Sweeper::read_receipt_readers(Done<bool> done) {
  const auto has_readers = std::make_shared<bool>();
  const Join join([has_readers, done = std::move(done)](const std::optional<Error>& error) {
    done(error ? Result<bool>(*error) : *has_readers);
  });
  for (const Fate fate : {Fate::expired, Fate::replaced, Fate::dropped, Fate::withdrawn}) {
    for (const auto topic : covering_topics(event_topics[static_cast<std::size_t>(fate)])) {
      const std::string log = topic_log(topic);
      join.add();
      context_.storage.read({log}, [has_readers, join](const Result<Page>& page) {
        *has_readers = *has_readers || (page && page->head.readers > 0);
        join.finish(page);
      });
    }
  }
  join.finish();
}

/// A queue that no one is working on catches up first, and so counts what has expired in it.
void Sweeper::sweep_topic(const std::string& log, const Done<Nothing>& done) {
  visit_holders(queues_log(subject_of(log)), 0, "", [this, log, done](const Result<Nothing>& visited) {
    visited ? settle_topic(log, done) : done(visited);
  });
}

/// Only receipts make it visit a topic's devices.
void Sweeper::settle_topic(const std::string& log, const Done<Nothing>& done) {
  tidy_topic(log, {}, [this, log, done](const Result<Owed>& owed) {
    if (!owed || owed->positions.empty()) return reporting_to(done)(owed);
    visit_holders(log, owed->last, "", [this, log, settled = owed->positions, done](const Result<Nothing>& visited) {
      visited ? tidy_topic(log, {false, false, settled, false}, reporting_to(done)) : done(visited);
    });
  });
}

void Sweeper::visit_holders(const std::string& log, Position owed, const std::string& cursor,
                            const Done<Nothing>& done) {
  context_.storage.read_holds(log, cursor, [this, log, owed, done](const Result<Storage::HoldPage>& page) {
    if (!page) return done(page.error());
    const Join join = join_for([this, log, owed, next = page->cursor, done](const Result<Nothing>& visited) {
      visited && !next.empty() ? visit_holders(log, owed, next, done) : done(visited);
    });
    for (const auto& user : page->users) {
      Request request = sweep_of(user);
      request.visits_all = true;
      request.topic = subject_of(log);
      request.owed = owed;
      if (!is_topic_log(log) || !is_internal(user)) visit_(std::move(request), join.step());
    }
    join.finish();
  });
}

void Sweeper::renew_lease() {
  const Instant now = context_.host.instant();
  if (now < next_lease_) return;
  const Duration period = std::min<Duration>(context_.options.lease / 4, std::chrono::seconds(1));
  next_lease_ = now + period;
  const std::string name = Context::agenda_of_loop(context_.storage.loop_id());
  context_.storage.schedule(Context::agenda_of(name), name, context_.host.now() + context_.options.lease - period,
                            Storage::Move::anywhere);
}

void Sweeper::end_lease() {
  const std::string name = Context::agenda_of_loop(context_.storage.loop_id());
  context_.storage.schedule(Context::agenda_of(name), name, context_.host.now(), Storage::Move::anywhere);
}

void Sweeper::tick() {
  const Instant now = context_.host.instant();
  if (claim_renewals_.is_due(now)) {
    for (const auto& [agenda, name] : claims_) context_.storage.settle_claim(agenda, name, false);
  }
  if (!std::exchange(is_sweeping_fallbacks_, true))
    sweep(fallback_agenda, "", [this](const auto&) { is_sweeping_fallbacks_ = false; });
  if (!sweeps_.is_due(now)) return;
  for (std::size_t index = 0; index < Context::agendas; ++index) {
    if (std::exchange(is_sweeping_[index], true)) continue;
    sweep(Context::agenda(index), "", [this, index](const auto&) { is_sweeping_[index] = false; });
  }
}

/// Goes on until nothing is due. A loop or a topic may take long, and is waited for only by its claim.
void Sweeper::sweep(const std::string& agenda, const std::string& dead_loop, const Done<Nothing>& done) {
  context_.storage.claim_due(agenda, [this, agenda, dead_loop, done](const Result<std::vector<std::string>>& names) {
    if (!names || names->empty()) return reporting_to(done)(names);
    const Join join = join_for([this, agenda, dead_loop, done](const Result<Nothing>& swept) {
      swept ? sweep(agenda, dead_loop, done) : done(swept);
    });
    for (const std::string& name : *names) {
      // One user's many fallbacks must not hold up the others'.
      const auto user = user_of_fallback(name);
      const bool is_awaited = user ? falling_back_.size() >= most_falling_back && !falling_back_.contains(*user)
                                   : is_user_log(name) || long_sweeps_ >= most_long_sweeps;
      const std::size_t weight = is_awaited || user ? 0 : 1;
      if (is_awaited) join.add();
      long_sweeps_ += weight;
      const auto claim = claims_.emplace(agenda, name);
      sweep_due(name, dead_loop, [this, claim, is_awaited, weight, join](const Result<Nothing>& swept) {
        if (swept) context_.storage.settle_claim(claim->first, claim->second, true);
        claims_.erase(claim);
        long_sweeps_ -= weight;
        if (is_awaited) join.finish(swept);
      });
    }
    join.finish();
  });
}

void Sweeper::sweep_due(const std::string& name, const std::string& dead_loop, const Done<Nothing>& done) {
  if (is_topic_log(name)) {
    // A round of visits outlasts the next time that its topic is due.
    if (!swept_topics_.insert(name).second) {
      context_.schedule(name, context_.host.now() + std::chrono::seconds(1));
      return context_.answer_soon<Nothing>(done, Nothing());
    }
    return sweep_topic(name, [this, name, done](const Result<Nothing>& swept) {
      swept_topics_.erase(name);
      done(swept);
    });
  }
  if (name == revocations_log) return tidy(name, done);
  if (const auto user = user_of_fallback(name)) return fall_back(*user, done);
  if (!is_user_log(name)) return sweep_loop(std::string(subject_of(name)), done);
  Request request = sweep_of(subject_of(name));
  request.lease = dead_loop;
  visit_(std::move(request), reporting_to(done));
}

/// One visit does for all that are due when it starts.
void Sweeper::fall_back(const std::string& user, const Done<Nothing>& done) {
  const auto [waiting, is_first] = falling_back_.try_emplace(user);
  is_first ? visit_for_fallbacks(user, {done}) : waiting->second.push_back(done);
}

void Sweeper::visit_for_fallbacks(const std::string& user, std::vector<Done<Nothing>> waiting) {
  visit_(sweep_of(user), reporting_to([this, user, dones = std::move(waiting)](const Result<Nothing>& visited) {
           auto next = std::exchange(falling_back_.at(user), {});
           next.empty() ? void(falling_back_.erase(user)) : visit_for_fallbacks(user, std::move(next));
           for (const auto& done : dones) log::contain([&] { done(visited); });
         }));
}

/// After the store has been away, every loop is overdue, so each is asked first.
void Sweeper::sweep_loop(const std::string& loop, const Done<Nothing>& done) {
  messenger_.ask({Request::Kind::ping, {}, {}, loop}, [this, loop, done](const Result<Answer>& answer) {
    answer && !answer->has_device ? sweep(Context::agenda_of_loop(loop), loop, done) : reporting_to(done)(answer);
  });
}

}  // namespace ramen::shared
