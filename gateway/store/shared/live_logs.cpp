#include "gateway/store/shared/live_logs.hpp"

#include <algorithm>

#include "core/store_errors.hpp"

namespace ramen::shared {

using namespace std::chrono_literals;

LiveLogs::Live::Live(LiveLogs& owner, std::string log) : name(std::move(log)), owner_(owner) {
  owner_.logs_.emplace(name, this);
}

LiveLogs::Live::~Live() {
  if (has_started_ && state_ != State::live) --owner_.stale_;
  owner_.logs_.erase(name);
  owner_.context_.storage.listen(name, false);
}

/// What waits for a log may be all that has it.
LiveLogs::~LiveLogs() {
  pending_.clear();
  settling_.clear();
  for (const auto& each : working_) {
    if (const Ref live = each.lock()) live->work_.reset();
  }
}

LiveLogs::Live* LiveLogs::find(const std::string& log) {
  const auto found = logs_.find(log);
  return found == logs_.end() ? nullptr : found->second;
}

LiveLogs::Ref LiveLogs::listen(const std::string& log) {
  if (Live* known = find(log)) return known->self_.lock();
  Ref live = std::make_shared<Live>(*this, log);
  live->self_ = live;
  context_.storage.listen(log, true);
  return live;
}

LiveLogs::Live::Work& LiveLogs::work_of(Live& live) {
  if (!live.work_) {
    live.work_ = std::make_unique<Live::Work>();
    working_.push_back(live.self_);
  }
  return *live.work_;
}

void LiveLogs::set_state(Live& live, Live::State state) {
  const bool was_live = std::exchange(live.state_, state) == Live::State::live;
  if (was_live && state != Live::State::live && stale_++ == 0) stale_since_ = context_.host.instant();
  if (!was_live && state == Live::State::live && std::exchange(live.has_started_, true)) --stale_;
  ++live.reads_;
}

void LiveLogs::on_listening(const std::string& log) {
  if (Live* live = find(log)) start_reading(*live);
}

void LiveLogs::on_deaf(const std::string& log, const Error& error) {
  Live* live = find(log);
  if (!live) return;
  set_state(*live, Live::State::deaf);
  // A slot that has moved is heard again at once.
  if (!live->work_ || live->work_->waiters.empty()) return;
  context_.after(200ms, [weak = live->self_, reads = live->reads_, error] {
    if (const Ref each = weak.lock(); each && each->reads_ == reads) answer_waiters(*each, error);
  });
}

void LiveLogs::check(Live& live) {
  if (live.state_ != Live::State::deaf) start_reading(live);
}

/// The head alone says whether there is more to read, and there seldom is.
void LiveLogs::start_reading(Live& live) {
  set_state(live, Live::State::reading);
  work_of(live).early.clear();
  const auto current = [weak = live.self_, reads = live.reads_] {
    Ref each = weak.lock();
    return each && each->reads_ == reads ? each : nullptr;
  };
  context_.storage.read({live.name}, [this, current](const Result<Page>& page) {
    const Ref each = current();
    if (!each) return;
    if (!page) return on_read(*each, page.error());
    if (!each->has_started_) each->heard_ = each->delivered = page->head.last;
    if (page->head.last <= each->heard_) return on_read(*each, Snapshot{page->head, {}, {}, {}});
    read_log(context_, each->name, each->heard_, cached_payloads, [this, current](const Result<Snapshot>& read) {
      if (const Ref still = current()) on_read(*still, read);
    });
  });
}

void LiveLogs::on_read(Live& live, const Result<Snapshot>& read) {
  set_state(live, read ? Live::State::live : Live::State::unread);
  if (!read) return answer_waiters(live, read.error());
  set_born(live, read->head.born);
  const UserState& saved = read->summary.state;
  if (saved.as_of > live.heard_) add_missed(live, saved);
  const std::vector<Position> members = read->summary.members();
  for (const auto& message : read->entries) {
    const bool has_ended = message->position <= saved.as_of && !std::ranges::binary_search(members, message->position);
    if (!has_ended) add(live, message, is_withdrawn(saved, message->position));
    has_read_entries_ = true;
  }
  if (read->head.last > live.heard_) add_place(live, read->head.last);
  for (auto& [notice, entries] : std::exchange(work_of(live).early, {})) {
    notice.entries = entries;
    on_notice(live.name, notice);
    // It has been overtaken by other logs' notices.
    has_read_entries_ = true;
  }
  request_turn();
  if (live.state_ == Live::State::live) answer_waiters(live, Nothing());
}

void LiveLogs::set_born(Live& live, Position born) {
  const Position before = std::exchange(live.born, born);
  if (before == born || before == 0) return;
  if (live.work_) live.work_->newest.reset();
  callbacks_.on_reborn(live.name, born);
}

void LiveLogs::on_notice(const std::string& log, const Notice& notice) {
  Live* live = find(log);
  if (!live) return;
  if (live->state_ == Live::State::reading) return void(work_of(*live).early.emplace_back(notice, notice.entries));
  if (live->state_ != Live::State::live) return;
  // A notice and a read come by different ways, so only a read can say that the log is another.
  if (notice.previous > live->heard_ || (notice.born != live->born && live->born != 0)) return start_reading(*live);
  take_notice(*live, notice);
}

/// One that names an earlier entry than the last that was heard follows a failover, which took back what it had not
/// confirmed.
void LiveLogs::take_notice(Live& live, const Notice& notice) {
  live.born = notice.born;
  Position position = notice.first;
  for (std::string_view rest = notice.entries; !rest.empty(); ++position) {
    auto message = take_entry(rest, position);
    if (position <= live.heard_) continue;
    context_.quotas.charge_payload(*message);
    add(live, std::move(message));
  }
}

void LiveLogs::answer_waiters(Live& live, const Result<Nothing>& result) {
  if (!live.work_) return;
  for (const auto& waiter : std::exchange(live.work_->waiters, {})) log::contain([&] { waiter.second(result); });
}

void LiveLogs::when_live(Live& live, Done<Nothing> done) {
  if (live.state_ == Live::State::live) return context_.answer_soon<Nothing>(std::move(done), Nothing());
  work_of(live).waiters.emplace_back(context_.host.instant() + 3s, std::move(done));
}

void LiveLogs::confirm(const Ref& live, Done<Nothing> done) {
  context_.storage.read({live->name}, [this, weak = live->self_, done = std::move(done)](const Result<Page>& page) {
    const Ref each = weak.lock();
    if (!each) return;
    if (!page) return done(page.error());
    if (each->has_started_ && page->head.last > each->heard_) check(*each);
    when_live(*each, done);
  });
}

void LiveLogs::open(const Ref& live, std::optional<Position> after, Done<CopyRef> done) {
  when_live(*live, [this, weak = live->self_, after, done = std::move(done)](const Result<Nothing>& is_live) {
    if (const Ref each = weak.lock()) is_live ? open_live(each, after, done) : done(is_live.error());
  });
}

void LiveLogs::open_live(const Ref& live, std::optional<Position> after, const Done<CopyRef>& done) {
  Live::Work& work = work_of(*live);
  std::shared_ptr<LogCopy> copy = after ? work.newest : nullptr;
  if (!copy) {
    copy = std::make_shared<LogCopy>(LogCopy{live->delivered, {}, {}});
    work.copies.push_back(copy);
  }
  if (after && !work.newest) {
    work.newest = copy;
    work.newest_until = context_.host.instant() + 2s;
  }
  read_back(live, {copy, after.value_or(copy->from), done});
}

/// One read at a time, so those who come meanwhile share the next.
void LiveLogs::read_back(const Ref& live, BackRead wanted) {
  if (wanted.after >= wanted.copy->from) return wanted.done(CopyRef(wanted.copy));
  Live::Work& work = work_of(*live);
  work.back_reads.push_back(std::move(wanted));
  if (!std::exchange(work.is_reading_back, true)) start_reading_back(*live);
}

void LiveLogs::start_reading_back(Live& live) {
  const auto& waiting = live.work_->back_reads;
  const std::shared_ptr<LogCopy> copy = waiting.front().copy;
  Position from = copy->from;
  for (const BackRead& each : waiting) from = each.copy == copy ? std::min(from, each.after) : from;
  read_log(context_, live.name, from, cached_payloads_if_room,
           [this, weak = live.self_, copy, from](Result<Snapshot> read) {
             const Ref each = weak.lock();
             if (!each) return;
             if (read) {
               std::erase_if(read->entries, [&copy](const auto& message) { return message->position > copy->from; });
               copy->entries.insert(copy->entries.begin(), read->entries.begin(), read->entries.end());
               copy->saved = std::move(read->summary.state);
               copy->from = from;
             }
             Live::Work& work = *each->work_;
             std::vector<BackRead> ended;
             for (BackRead& one : std::exchange(work.back_reads, {}))
               (!read || one.after >= one.copy->from ? ended : work.back_reads).push_back(std::move(one));
             work.is_reading_back = !work.back_reads.empty();
             if (work.is_reading_back) start_reading_back(*each);
             for (const BackRead& one : ended)
               log::contain([&] { one.done(read ? Result<CopyRef>(one.copy) : read.error()); });
           });
}

void LiveLogs::tick() {
  const Instant now = context_.host.instant();
  for (const auto& each : std::exchange(working_, {})) {
    if (const Ref live = each.lock(); live && tick(*live, now)) working_.push_back(each);
  }
  check_some();
  if (!pending_.empty() || !settling_.empty()) request_turn();
}

/// Gives whether it still has work.
bool LiveLogs::tick(Live& live, Instant now) {
  Live::Work& work = *live.work_;
  if (live.state_ == Live::State::unread) start_reading(live);
  if (!work.waiters.empty() && work.waiters.front().first <= now)
    answer_waiters(live, store_unavailable("its notices do not come"));
  if (work.newest_until <= now) work.newest.reset();
  std::erase_if(work.copies, [](const auto& copy) { return copy.expired(); });
  const bool is_read = live.state_ == Live::State::live || live.state_ == Live::State::deaf;
  if (is_read && work.waiters.empty() && work.copies.empty() && !work.is_reading_back) live.work_.reset();
  return live.work_ != nullptr;
}

/// Only the next notice shows that one was lost, and there may be none, so each log is looked at once in a lease.
void LiveLogs::check_some() {
  if (const Instant now = context_.host.instant(); unchecked_.empty() && now >= next_checks_) {
    next_checks_ = now + context_.options.lease;
    for (const auto& [name, live] : logs_) unchecked_.push_back(live->self_);
    checks_in_a_tick_ = 1 + unchecked_.size() / static_cast<std::size_t>(1 + context_.options.lease / tick_interval);
  }
  for (std::size_t i = 0; i < checks_in_a_tick_ && !unchecked_.empty(); ++i, unchecked_.pop_back()) {
    const Ref live = unchecked_.back().lock();
    if (!live || live->state_ != Live::State::live) continue;
    context_.storage.read({live->name}, [this, weak = unchecked_.back()](const Result<Page>& page) {
      if (!page) return;
      // Its notice may be on its way.
      settle([this, weak, head = page->head] {
        const Ref each = weak.lock();
        if (each && each->state_ == Live::State::live && (head.last > each->heard_ || head.born != each->born))
          check(*each);
      });
    });
  }
}

}  // namespace ramen::shared
