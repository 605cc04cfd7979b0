#include "remote_storage.hpp"

#include <fmt/ranges.h>

#include "core/store_errors.hpp"

namespace ramen::test::simulation::cluster {
namespace {

using shared::Safety;

Error link_failure() {
  return store_unavailable("a connection has failed");
}

template <class T>
Task failing(Done<T> done) {
  return [done = std::move(done)] {
    if (done) done(link_failure());
  };
}

bool is_for_letters(std::string_view channel) {
  return channel.starts_with("loop:");
}

}  // namespace

RemoteStorage::RemoteStorage(Timeline& timeline, Process& process, Redis& redis, std::string loop)
    : timeline_(timeline), process_(process), redis_(redis), loop_(std::move(loop)) {
  const Line::Callbacks callbacks{[this](const auto& channel) { on_subscribed(channel); },
                                  [this](const auto& channel) { on_lost(channel); },
                                  [this](const auto& channel, const auto& message) { on_message(channel, message); }};
  for (Primary& primary : redis.primaries) {
    peers_.push_back({Line(timeline, process, primary, loop_, callbacks),
                      {Link(timeline), Link(timeline)},
                      {Link(timeline), Link(timeline)},
                      primary.incarnation});
  }
  RemoteStorage::listen("loop:" + loop_, true);
}

std::size_t RemoteStorage::channels() const {
  std::size_t count = 0;
  for (const Peer& peer : peers_) count += peer.line.channels();
  return count;
}

void RemoteStorage::call(std::size_t index, Safety safety, Work work, Task on_failure) {
  if (!process_.is_alive()) return;
  Peer& peer = peers_[index];
  Primary& primary = redis_.primaries[index];
  Link& down = peer.down[safety == Safety::primary ? 0 : 1];
  const Time now = process_.now();
  const Stamp stamp{now, std::max({static_cast<Position>(now.time_since_epoch().count()), highest_ + 1, leap_})};
  auto arrive = [this, &peer, &primary, &down, safety, stamp, incarnation = peer.incarnation, work = std::move(work),
                 on_failure = std::move(on_failure)] {
    const bool fails =
        incarnation != primary.incarnation || (timeline_.world.now < fails_until && timeline_.dice.one_in(4));
    const bool takes_effect = !fails || (incarnation == primary.incarnation && timeline_.dice.one_in(2));
    const bool is_unconfirmed = safety != Safety::primary && primary.fails_at;
    if (fails) timeline_.note(takes_effect ? "failed after" : "failed before", "a call of {}", loop_);
    if (takes_effect) primary.note_call(stamp.now);
    Task answer = takes_effect ? work(primary, stamp) : nullptr;
    if (is_unconfirmed) down.hold_until(*primary.fails_at);
    if (fails || is_unconfirmed) {
      answer = [this, &peer, &primary, on_failure] {
        constexpr Position leap = 10'000'000;
        const bool is_far_ahead = highest_ > static_cast<Position>((process_.now() + 12s).time_since_epoch().count());
        if (std::exchange(peer.incarnation, primary.incarnation) != primary.incarnation && is_far_ahead)
          leap_ = highest_ + leap;
        on_failure();
      };
    }
    down.send([this, answer = std::move(answer)] { process_.run(answer); });
  };
  peer.up[safety == Safety::primary ? 0 : 1].send(std::move(arrive));
}

template <class T, class Function>
void RemoteStorage::ask(std::string_view key, Safety safety, Done<T> done, Function work) {
  const auto answering = [done, work = std::move(work)](Primary& primary, const Stamp& stamp) -> Task {
    return [done, answer = work(primary, stamp)] {
      if (done) done(answer);
    };
  };
  call(redis_.index_of(key), safety, answering, failing(done));
}

void RemoteStorage::append(const shared::Append& append, Done<shared::Appended> done) {
  Primary::Batch batch{{}, append.first_expiry, append.has_receipts, append.needs_no_hold, append.retaining};
  for (const auto& [scope, entry] : append.items) batch.items.emplace_back(scope, entry);
  const auto work = [this, log = std::string(append.log), batch, done](Primary& primary, const Stamp& stamp) -> Task {
    const shared::Appended appended = primary.append(log, stamp, batch);
    if (!appended.repeats.empty()) timeline_.note("repeat left out", "{}", log);
    return [this, done, appended, clock = primary.clock] {
      if (appended.is_held) saw_position(clock);
      done(appended);
    };
  };
  joined_.emplace_back(work, failing(std::move(done)));
  if (append.joins_next) return;
  const auto all = std::exchange(joined_, {});
  const auto work_all = [all](Primary& primary, const Stamp& stamp) -> Task {
    std::vector<Task> answers;
    answers.reserve(all.size());
    for (const auto& each : all) answers.push_back(each.first(primary, stamp));
    return [answers] {
      for (const Task& answer : answers) answer();
    };
  };
  call(redis_.index_of(append.log), append.safety, work_all, [all] {
    for (const auto& each : all) each.second();
  });
}

void RemoteStorage::read(const shared::Read& read, Done<shared::Page> done) {
  const auto work = [this, log = std::string(read.log),
                     positions = std::vector(read.positions.begin(), read.positions.end()), read,
                     done](Primary& primary, const Stamp&) -> Task {
    shared::Read own = read;
    own.positions = positions;
    Primary::OwnedPage page = primary.read(log, own);
    timeline_.note(page.page.walk_from == 0 ? "read" : "paged read", "{} by {}: {} entries, the last at {}", log, loop_,
                   page.entries.size(), page.page.head.last);
    return [this, done, page = std::move(page)] {
      saw_position(page.page.head.last);
      done(page.view());
    };
  };
  call(redis_.index_of(read.log), Safety::primary, work, failing(done));
}

void RemoteStorage::save(const shared::DeviceSave& save, Done<shared::Saved> done) {
  ask(save.log, save.safety, std::move(done), [this, save](Primary& primary, const Stamp&) {
    const shared::Saved saved = primary.save(save);
    timeline_.note(saved.is_saved() ? "device saved" : "save fenced", "{} by {}, lease '{}', trash {}", save.log, loop_,
                   save.device.lease(), save.trash);
    return saved;
  });
}

void RemoteStorage::save(const shared::LogSave& save, Done<shared::Saved> done) {
  ask(save.log, save.safety, std::move(done), [this, save](Primary& primary, const Stamp& stamp) {
    const shared::Saved saved = primary.save(stamp, save);
    timeline_.note(saved.is_saved() ? "log saved" : "conflict", "{} by {}, {} devices, as of {}, trash {}", save.log,
                   loop_, save.devices.size(), save.summary ? save.summary->as_of : 0, save.trash);
    return saved;
  });
}

void RemoteStorage::drop(const std::string& log, std::span<const Position> positions, Done<Nothing> done) {
  ask(log, Safety::primary, std::move(done),
      [log, own = std::vector(positions.begin(), positions.end())](Primary& primary, const Stamp& stamp) {
        primary.drop(log, stamp, own);
        return Nothing();
      });
}

void RemoteStorage::announce(const std::string& log, std::string_view entries, Done<Nothing> done) {
  ask(log, Safety::primary, std::move(done), [log, own = std::string(entries)](Primary& primary, const Stamp&) {
    primary.publish(log, {0, 0, 0, own, true});
    return Nothing();
  });
}

void RemoteStorage::hold(const std::string& log, std::string_view user, std::uint64_t token, Safety safety,
                         Done<Position> done) {
  ask(log, safety, std::move(done), [this, log, own = std::string(user), token](Primary& primary, const Stamp& stamp) {
    timeline_.note("hold", "{} for {}, {:x}", log, own, token);
    return primary.hold(log, stamp, own, token);
  });
}

void RemoteStorage::unhold(const std::string& log, std::string_view user, std::uint64_t token, Done<Nothing> done) {
  ask(log, Safety::primary, std::move(done),
      [this, log, own = std::string(user), token](Primary& primary, const Stamp& stamp) {
        timeline_.note("unhold", "{} for {}, {:x}", log, own, token);
        primary.unhold(log, stamp, own, token);
        return Nothing();
      });
}

void RemoteStorage::read_holds(const std::string& log, const std::string& cursor, Done<HoldPage> done) {
  ask(log, Safety::primary, std::move(done),
      [log, cursor](Primary& primary, const Stamp&) { return primary.read_holds(log, cursor); });
}

void RemoteStorage::claim_key(const std::string& scope, const std::string& value, bool replaces, Safety safety,
                              Done<std::string> done) {
  ask(scope, safety, std::move(done), [scope, value, replaces](Primary& primary, const Stamp& stamp) {
    return primary.claim_key(scope, stamp, value, replaces);
  });
}

void RemoteStorage::spread_clock(std::function<void()> done) {
  const Join join([done = std::move(done)](const auto&) { done(); });
  const Task finish = [join] { join.finish(); };
  for (std::size_t index = 0; index < peers_.size(); ++index) {
    join.add();
    const auto work = [finish](Primary& primary, const Stamp& stamp) {
      primary.tick(stamp.floor);
      return Task(finish);
    };
    call(index, Safety::primary, work, finish);
  }
  join.finish();
}

void RemoteStorage::listen(const std::string& log, bool listens) {
  Line& own = line(redis_.index_of(log));
  listens ? own.subscribe(log) : own.unsubscribe(log);
}

void RemoteStorage::flush_notices(std::function<void()> done) {
  const Join join([done = std::move(done)](const auto&) { done(); });
  for (Peer& peer : peers_) peer.line.flush(join);
  process_.after({}, [join] { join.finish(); });
}

void RemoteStorage::send(std::string_view loop, const std::string& letter, Done<bool> done) {
  const std::string channel = std::string("loop:").append(loop);
  ask(channel, Safety::primary, std::move(done), [this, channel, letter](Primary& primary, const Stamp&) {
    timeline_.note("letter", "from {} to {}", loop_, channel);
    return primary.publish(channel, {0, 0, 0, letter});
  });
}

void RemoteStorage::schedule(const std::string& agenda, std::string_view name, Time due, Move move) {
  ask<Nothing>(agenda, Safety::primary, {},
               [agenda, own = std::string(name), due, move](Primary& primary, const Stamp&) {
                 primary.schedule(agenda, own, due, move);
                 return Nothing();
               });
}

void RemoteStorage::schedule_safely(const std::string& agenda, const shared::DueNames& names, Safety safety,
                                    Done<Nothing> done) {
  require(names.size() <= most_scheduled, "one call schedules {} names", names.size());
  ask(agenda, safety, std::move(done), [agenda, names](Primary& primary, const Stamp&) {
    for (const auto& [due, name] : names) primary.schedule(agenda, name, due, Move::earlier);
    return Nothing();
  });
}

void RemoteStorage::claim_due(const std::string& agenda, Done<std::vector<std::string>> done) {
  ask(agenda, Safety::primary, std::move(done),
      [agenda](Primary& primary, const Stamp& stamp) { return primary.claim_due(agenda, stamp); });
}

void RemoteStorage::settle_claim(const std::string& agenda, std::string_view name, bool is_finished) {
  schedule(agenda, std::string("!").append(name), is_finished ? never : process_.now() + Primary::claim_time,
           Move::anywhere);
}

void RemoteStorage::add_to_rings(const shared::Rings& rings, const shared::Rings::Additions& additions,
                                 Done<Nothing> done) {
  ask(rings.name, Safety::primary, std::move(done), [this, rings, additions](Primary& primary, const Stamp& stamp) {
    timeline_.note("fates saved", "{} by {}", rings.name, loop_);
    primary.add_to_rings(rings, stamp, additions);
    return Nothing();
  });
}

void RemoteStorage::read_rings(const shared::Rings& rings, Done<std::vector<shared::Rings::Ring>> done) {
  ask(rings.name, Safety::primary, std::move(done),
      [rings](Primary& primary, const Stamp& stamp) { return primary.read_rings(rings, stamp); });
}

void RemoteStorage::erase_rings(const shared::Rings& rings, Done<Nothing> done) {
  ask(rings.name, Safety::replica, std::move(done), [this, name = rings.name](Primary& primary, const Stamp&) {
    primary.rings_erased_at[name] = timeline_.world.moment();
    primary.data.rings.erase(name);
    return Nothing();
  });
}

/// Unlike the witnesses' counts, it finds a loss even if every gateway that had written before it has died.
void RemoteStorage::check_run(Done<Nothing> done) {
  const auto losses = std::make_shared<std::vector<std::uint64_t>>(peers_.size());
  const Join join([this, losses, done = std::move(done)](const std::optional<Error>& error) {
    error ? done(*error) : read_run(*losses, done);
  });
  for (std::size_t index = 0; index < peers_.size(); ++index) {
    const Done<Nothing> step = join.step();
    const auto work = [this, losses, index, step](Primary& primary, const Stamp& stamp) -> Task {
      (*losses)[index] = primary.losses;
      return [this, step, clock = primary.tick(stamp.floor)] {
        saw_position(clock);
        step(Nothing());
      };
    };
    call(index, Safety::primary, work, failing(step));
  }
  join.finish();
}

void RemoteStorage::read_run(const std::vector<std::uint64_t>& losses, const Done<Nothing>& done) {
  const auto work = [this, losses, done](Primary& primary, const Stamp& stamp) -> Task {
    bool is_new = redis_.run == 0;
    for (std::size_t index = 0; index < losses.size(); ++index) {
      std::uint64_t& found = redis_.primaries[index].losses_found;
      is_new = is_new || found < losses[index];
      found = std::max(found, losses[index]);
    }
    primary.tick(std::max(stamp.floor, primary.data.highest));
    if (is_new) redis_.run = primary.tick(redis_.run + 1);
    return [this, done, run = redis_.run, clock = primary.data.highest = primary.clock] {
      saw_position(clock);
      const std::uint64_t before = std::exchange(run_, std::max(run_, run));
      if (before != 0 && run_ > before) {
        timeline_.note("new run", "for {}", loop_);
        listener_->on_new_run();
      }
      done(Nothing());
    };
  };
  call(redis_.index_of("run"), Safety::primary, work, failing(done));
}

void RemoteStorage::on_subscribed(const std::string& channel) {
  is_for_letters(channel) ? listener_->on_letters_missed() : listener_->on_listening(channel);
}

void RemoteStorage::on_lost(const std::string& channel) {
  is_for_letters(channel) ? listener_->on_letters_lost() : listener_->on_deaf(channel, link_failure());
}

void RemoteStorage::on_message(const std::string& channel, const Broadcast& broadcast) {
  if (is_for_letters(channel)) return listener_->on_letter(broadcast.bytes);
  if (broadcast.is_announced) return listener_->on_announced(channel, broadcast.bytes);
  saw_position(broadcast.first);
  listener_->on_notice(channel, {broadcast.born, broadcast.previous, broadcast.first, broadcast.bytes});
}

}  // namespace ramen::test::simulation::cluster
