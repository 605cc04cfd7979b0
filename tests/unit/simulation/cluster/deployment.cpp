#include "deployment.hpp"

namespace ramen::test::simulation::cluster {

Deployment::Deployment(Timeline& timeline, bool may_fail_over)
    : has_revocations(timeline.dice.one_in(4)),
      gateways(timeline.dice),
      timeline_(timeline),
      has_skew_(timeline.dice.one_in(2)) {
  Dice& dice = timeline.dice;
  limits.max_ttl = lasting_ttl;
  limits.device_ttl = dice.pick(std::array{20min, 40min});
  if (dice.one_in(4)) limits.mailbox_messages = 3 + dice.below(10);
  if (dice.one_in(3)) limits.topic_messages = 1 + dice.below(6);
  if (dice.one_in(3)) limits.payload_cache_bytes = 8 * kib;
  const Primary::Sizes sizes{timeline.is_quick ? 250U : dice.pick(std::array{2U, 5U, 250U}),
                             dice.pick(std::array{512U, 4096U, 65536U})};
  redis.primaries.assign(1 + dice.below(3), Primary(sizes));
  redis.salt = dice.below(1U << 20U);
  // A primary is more than 10 s ahead only after a gateway's clock has been wrong. Failovers rely on right ones.
  const std::size_t lead = may_fail_over ? 10'000'000 : 60'000'000;
  for (Primary& primary : redis.primaries)
    primary.clock = static_cast<Position>(start.time_since_epoch().count()) + dice.below(2) * dice.below(lead);
  timeline.note("deployment", "{} primaries, mailboxes of {}, topics of {}, pages of {}", redis.primaries.size(),
                limits.mailbox_messages, limits.topic_messages, sizes.page_entries);
  for (std::size_t count = 2 + dice.below(2); count > 0; --count) start_gateway();
}

void Deployment::start_gateway() {
  gateways.all.emplace_back(timeline_, redis, limits, lease, has_skew_ ? timeline_.up_to(200ms) : 0ms,
                            gateways.all.size(), has_revocations);
}

void Deployment::kill(Gateway& gateway) {
  gateway.process.kill();
  on_killed(gateway);
  for (const Task& task : std::exchange(gateway.last_words, {})) task();
  gateway.store.reset();
}

void Deployment::disturb() {
  Dice& dice = timeline_.dice;
  const Faults& faults = timeline_.faults;
  Gateway* gateway = gateways.pick();
  if (!gateway) return;
  const std::size_t index = dice.below(redis.primaries.size());
  const Duration time = timeline_.up_to(dice.one_in(2) ? longest_fault : 500ms);
  const std::size_t kind = dice.below(7);
  if (kind == 0 && faults.failed_calls) {
    gateway->storage.fails_until = timeline_.world.now + time / 2;
  } else if ((kind == 1 && faults.cut_lines) || (kind == 2 && faults.long_cuts)) {
    timeline_.note("cut line", "from {} to primary {}", gateway->name, index);
    gateway->storage.line(index).cut(kind == 1 ? time / 16 : time);
  } else if (kind == 3 && faults.pauses) {
    timeline_.note("pause", "{} for {} ms", gateway->name, time / 1ms);
    gateway->process.pause(time);
  } else if (kind == 4 && faults.kills) {
    timeline_.note("kill", "{}", gateway->name);
    kill(*gateway);
    // Redis takes a while to notice a machine that has vanished.
    timeline_.after(dice.one_in(3) ? time : 0ms, [this, gateway] {
      for (std::size_t each = 0; each < redis.primaries.size(); ++each) gateway->storage.line(each).cut({});
    });
    timeline_.after(timeline_.up_to(1s), [this] { start_gateway(); });
  } else if (kind == 5 && faults.failovers && !std::exchange(is_going_back_, true)) {
    fail_over(index);
  } else if (kind == 6 && faults.data_losses && losses.size() < 2 && !std::exchange(is_going_back_, true)) {
    lose_data(index);
  }
}

bool Deployment::isolate(const Gateway& holder) {
  const Faults& faults = timeline_.faults;
  Gateway& gateway = *std::ranges::find(gateways.all, holder.name, &Gateway::name);
  const Duration time = 1s + timeline_.up_to(3s);
  if (faults.pauses && (!faults.long_cuts || timeline_.dice.one_in(2))) {
    timeline_.note("pause", "{} for {} ms", gateway.name, time / 1ms);
    gateway.process.pause(time);
  } else if (faults.long_cuts) {
    const std::size_t index = redis.index_of("loop:" + gateway.storage.loop_id());
    timeline_.note("cut line", "from {} to primary {}", gateway.name, index);
    gateway.storage.line(index).cut(time);
  }
  return faults.pauses || faults.long_cuts;
}

void Deployment::replace(std::size_t index, Primary::Data data) {
  Primary& primary = redis.primaries[index];
  primary.data = std::move(data);
  primary.clock = 0;
  primary.last_call = {};
  primary.fails_at.reset();
  ++primary.incarnation;
  for (Gateway& gateway : gateways.all) gateway.storage.line(index).cut(timeline_.up_to(500ms));
}

void Deployment::fail_over(std::size_t index) {
  Primary& primary = redis.primaries[index];
  timeline_.note("replica lags", "of primary {}", index);
  primary.fails_at = timeline_.world.now + timeline_.up_to(1500ms);
  timeline_.at(*primary.fails_at, [this, index, replica = primary.data] {
    timeline_.note("failover", "of primary {}", index);
    replace(index, replica);
    is_going_back_ = false;
  });
}

void Deployment::lose_data(std::size_t index) {
  const bool is_flushed = timeline_.dice.one_in(3);
  const Moment since = is_flushed ? 0 : timeline_.world.moment();
  if (!is_flushed) timeline_.note("backup", "of primary {}", index);
  timeline_.after(timeline_.up_to(3s), [this, index, is_flushed, since, backup = redis.primaries[index].data] {
    timeline_.note(is_flushed ? "flush" : "go back", "primary {}", index);
    Primary& primary = redis.primaries[index];
    is_flushed ? void(primary.data = {}) : replace(index, backup);
    ++primary.losses;
    on_data_lost();
    is_going_back_ = false;
    await_repair(losses.emplace_back(DataLoss{since, timeline_.world.moment()}));
  });
}

void Deployment::await_repair(DataLoss& loss) {
  const auto is_found = [](const Primary& each) { return each.losses_found == each.losses; };
  const auto knows = [this](const Gateway& each) {
    return !each.process.is_alive() || (each.storage.run() == redis.run && !each.process.is_paused());
  };
  if (std::ranges::all_of(redis.primaries, is_found) && std::ranges::all_of(gateways.all, knows))
    return timeline_.after(2s, [this, &loss] { loss.repaired_at = timeline_.world.moment(); });
  timeline_.after(100ms, [this, &loss] { await_repair(loss); });
}

void Deployment::schedule_overdue() {
  for (Primary& primary : redis.primaries) {
    for (const auto& [name, log] : primary.data.logs) {
      const std::string agenda = shared::Context::agenda_of(name);
      if (log.head.due < timeline_.world.now - 2s)
        redis.primary_of(agenda).schedule(agenda, name, log.head.due, shared::Storage::Move::earlier);
    }
  }
}

void Deployment::check_empty() const {
  const Faults& faults = timeline_.faults;
  const bool may_leak_holds = faults.kills || faults.takes_back();
  for (const Primary& primary : redis.primaries) {
    for (const auto& [name, log] : primary.data.logs) {
      if (name == shared::revocations_log) continue;
      // A holder's trimming that is taken back leaves entries that no walk reaches, until the key expires.
      if (faults.takes_back() && shared::is_user_log(name) && log.devices.empty() && !log.has_waiting &&
          log.head.due == never)
        continue;
      require(log.entries.empty() && log.devices.empty() && log.keys.empty() && !log.holds.empty() && may_leak_holds,
              "{} is left, with {} entries, {} devices, {} keys and {} holds", name, log.entries.size(),
              log.devices.size(), log.keys.size(), log.holds.size());
    }
    for (const auto& [name, rings] : primary.data.rings)
      require(rings.ends <= timeline_.world.now, "the records in {} are left", name);
    for (const auto& [agenda, names] : primary.data.agendas) {
      for (const auto& [name, due] : names) {
        const auto is_its_lease = [&own = name](const Gateway& each) {
          return each.is_ready() && own.ends_with(each.storage.loop_id());
        };
        // A loop's own agenda may keep the claim of a sweep that failed, until the key expires.
        require(std::ranges::any_of(gateways.all, is_its_lease) || (agenda.starts_with("loop:") && faults.any()),
                "{} is left on the agenda {}", name, agenda);
      }
    }
  }
  for (const Gateway& gateway : gateways.all) {
    if (!gateway.is_ready()) continue;
    const Quotas& quotas = gateway.quotas;
    require(gateway.store->is_idle() && quotas.devices.used() == 0, "{} still has a device, or work", gateway.name);
    require(gateway.storage.channels() == 3, "{} listens to more than letters, losses and revocations", gateway.name);
    require(quotas.resident_bytes() + quotas.cached_bytes.used() == 0, "{} still holds {} bytes, and {} of payloads",
            gateway.name, quotas.resident_bytes(), quotas.cached_bytes.used());
  }
}

}  // namespace ramen::test::simulation::cluster
