#include "gateway/store/embedded/embedded_store.hpp"

#include <limits>

#include "core/assert.hpp"
#include "core/store_errors.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/base/log.hpp"
#include "gateway/base/random.hpp"
#include "gateway/store/stale_presence.hpp"
#include "protocol/event_json.hpp"

namespace ramen {
namespace {

/// One waiter's exception must not leave the others unanswered.
template <class Tasks, class Dones>
void answer_each(Tasks& tasks, const Dones& dones) {
  RAMEN_ASSERT(dones.size() <= tasks.size());
  for (std::size_t i = 0; i < dones.size(); ++i) {
    RAMEN_ASSERT(tasks[i].result.has_value());
    log::contain([&] { dones[i](std::move(*tasks[i].result)); });
  }
}

void refuse(const Waiters& waiters, const Error& error) {
  const auto refuse_each = [&error](const auto& dones) {
    for (const auto& done : dones) log::contain([&] { done(error); });
  };
  for_each_kind(refuse_each, waiters);
}

}  // namespace

class EmbeddedStore::DeviceFeed final : public Feed, public Receiver {
 public:
  DeviceFeed(EmbeddedStore& store, Receiver& receiver) : store_(store), receiver_(receiver) {}
  ~DeviceFeed() override { close(CloseReason::closed); }

  std::optional<Delivery> take(Time now) override {
    if (!device) return std::nullopt;
    if (Shard::is_low_on_numbers(*device)) store_.low_on_numbers_.insert(*device->user->name);
    auto delivery = store_.shard_.take(*device, now);
    if (!delivery) told_ = false;
    if (store_.shard_.have_holds_changed() || (!delivery && store_.shard_.wants_payloads())) store_.request_turn();
    return delivery;
  }

  void set_round_trip(Duration time) override {
    if (device) device->loaded->profile.round_trip = time;
  }

  void close(CloseReason reason) override {
    attachment.cancel();
    if (device) store_.shard_.disconnect(*std::exchange(device, nullptr), store_.host_.now(), reason);
    if (store_.shard_.have_holds_changed()) store_.request_turn();
  }

  void on_ready(bool urgent) override {
    if (!std::exchange(told_, true) || urgent) receiver_.on_ready(urgent);
  }

  bool is_reading() const override { return receiver_.is_reading(); }
  void on_renewed(const Principal& token) override { receiver_.on_renewed(token); }
  void on_topics_changed(const std::string& user, const DeviceTopics& topics) override {
    receiver_.on_topics_changed(user, topics);
  }

  void on_detached(CloseReason reason) override {
    attachment.cancel();
    device = nullptr;
    receiver_.on_detached(reason);
  }

  Device* device = nullptr;
  Lifetime attachment;  ///< Ends when the feed loses its device.

 private:
  EmbeddedStore& store_;
  Receiver& receiver_;
  bool told_ = true;  ///< The receiver knows that there is something to take.
};

EmbeddedStore::EmbeddedStore(const Limits& limits, Quotas& quotas, Shard::Options options, CommitQueue& commit_queue,
                             RoomListener& rooms, Host host)
    : limits_(limits),
      quotas_(quotas),
      options_(options),
      shard_(limits, quotas, options),
      commit_queue_(commit_queue),
      rooms_(rooms),
      host_(std::move(host)),
      held_answers_(commit_queue.holds()) {
  shard_.on_event([this](const Event& event) {
    if (job_.events.size() >= limits_.queue_messages && commit_queue_.is_stalled()) return;
    const Time now = host_.now();
    job().events.push_back(event_publication(event, message_ids().next(now), now));
  });
  commit_queue_.attach(options.index, host_.request_turn);
}

Job& EmbeddedStore::job() {
  request_turn();
  return job_;
}

void EmbeddedStore::request_turn() {
  if (!std::exchange(turn_requested_, true)) host_.request_turn();
}

void EmbeddedStore::defer(std::function<void()> task) {
  deferred_.push_back(std::move(task));
  request_turn();
}

void EmbeddedStore::turn() {
  if (shard_.wants_payloads() && !has_read_failed_) read_payloads();
  turn_requested_ = false;
  const bool is_stalled = commit_queue_.is_stalled();
  if (!is_stalled) submit();
  take_notices();
  if (auto holds = shard_.take_holds()) commit_queue_.set_holds(options_.index, std::move(*holds));
  if (!held_answers_.empty()) held_answers_.release(host_.now());
  for (auto& [job, batch] : std::exchange(finished_, {})) {
    RAMEN_ASSERT(!submitted_.empty() && job.shard == options_.index);
    Waiters waiters = std::move(submitted_.front());
    submitted_.pop_front();
    if (batch) hold_answers(job, *batch, waiters);
    for_each_kind([](auto& tasks, const auto& dones) { answer_each(tasks, dones); }, job, waiters);
  }
  if (is_stalled) refuse_waiters();
  answer_deferred();
}

void EmbeddedStore::hold_answers(const Job& job, const Batch& batch, Waiters& waiters) {
  for (std::size_t i = 0; i < waiters.publishes.size(); ++i) {
    const PublishTask& task = job.publishes[i];
    auto recipients = held_answers_.must_wait(std::span(batch.publications).subspan(task.first, task.end - task.first));
    if (!recipients) continue;
    auto done = std::exchange(waiters.publishes[i], [](const auto&) {});
    held_answers_.add(std::move(*recipients), host_.now(), [done = std::move(done), ids = *task.result] { done(ids); });
  }
}

/// One read at a time, so the devices that come meanwhile share the next.
void EmbeddedStore::read_payloads() {
  job().payload_reads.push_back({shard_.start_read()});
  waiters_.payload_reads.emplace_back([this](const Result<MessagePool::Messages>& whole) {
    has_read_failed_ = !whole;
    if (!whole && read_errors_.is_due(instant_now())) log::error("messages cannot be read: {}", whole.error().message);
    shard_.finish_read(whole ? *whole : MessagePool::Messages());
    fall_back();
    if (shard_.wants_payloads()) request_turn();
  });
}

void EmbeddedStore::answer_deferred() {
  for (const auto& task : std::exchange(deferred_, {})) log::contain(task);
}

void EmbeddedStore::submit() {
  if (job_.empty()) return;
  job_.shard = options_.index;
  const bool needs_fates = !job_.records.empty() || !job_.released.empty() || !job_.fate_reads.empty() ||
                           !job_.fate_searches.empty() || !job_.scrubs.empty();
  if (needs_fates || shard_.fate_bytes() >= 64 * kib) take_fates();
  submitted_.push_back(std::exchange(waiters_, {}));
  commit_queue_.submit(std::exchange(job_, {}));
  host_.on_submitted();
}

void EmbeddedStore::take_fates() {
  std::string frames = shard_.take_fates();
  job_.fates = job_.fates.empty() ? std::move(frames) : std::move(job_.fates) + frames;
}

/// What the commit queue has already may still be committed, if the disk comes back.
void EmbeddedStore::refuse_waiters() {
  for_each_kind([](auto& tasks) { tasks.clear(); }, job_);
  const Waiters latest = std::exchange(waiters_, {});
  for (Waiters& waiters : submitted_) refuse(std::exchange(waiters, {}), CommitQueue::stall_error());
  refuse(latest, CommitQueue::stall_error());
}

/// Comes before all that reads or changes a device, so that it sees every message that any loop has answered for.
/// An exception here ends the process: a start replays the log, whereas going on would lose part of a batch.
void EmbeddedStore::take_notices() noexcept {  // NOLINT(bugprone-exception-escape)
  if (!commit_queue_.has_notices(options_.index)) return;
  const Time now = host_.now();
  // The turn that the commit queue asked for is still to come, and will answer the jobs.
  for (auto& notice : commit_queue_.take_notices(options_.index)) {
    for (Job& job : notice.finished) finished_.emplace_back(std::move(job), notice.batch);
    if (notice.broadcast) deliver(*notice.broadcast, now);
    if (!notice.batch) continue;
    // Every shard gets every batch, so only one counts.
    if (options_.index == 0)
      published_ += static_cast<std::uint64_t>(std::ranges::count_if(notice.batch->publications, counts_as_published));
    shard_.deliver(notice.batch->publications, now);
    tell_rooms(*notice.batch);
  }
}

void EmbeddedStore::deliver(const Broadcast& broadcast, Time now) {
  log::contain([&] {
    for (const Publication& publication : broadcast.publications) shard_.deliver_volatile(publication, now);
    if (broadcast.event) rooms_.on_room_event(*broadcast.event);
  });
}

void EmbeddedStore::publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done) {
  job().publishes.push_back({{std::move(publications)}});
  waiters_.publishes.push_back(std::move(done));
}

void EmbeddedStore::broadcast(std::vector<Publication> publications, Done<Nothing> done) {
  std::erase_if(publications, [this](const auto& each) { return !quotas_.admit_volatile(*each.message, limits_); });
  commit_queue_.broadcast({std::move(publications)});
  defer_answer(std::move(done), Nothing());
}

void EmbeddedStore::read_retained(const RetainedQuery& query, Done<Retained> done) {
  const auto kept = std::make_shared<std::vector<MessageRef>>();
  Retained page = shard_.read_retained(query, *kept, host_.now());
  if (!options_.saved || page.messages.empty()) return defer_answer(std::move(done), std::move(page));
  job().payload_reads.push_back({page.messages});
  waiters_.payload_reads.emplace_back(
      [kept, page = std::move(page), done = std::move(done)](const Result<MessagePool::Messages>& whole) mutable {
        if (whole) add_payloads(page, *whole);
        done(whole ? Result(std::move(page)) : whole.error());
      });
}

std::unique_ptr<Feed> EmbeddedStore::connect(const ConnectRequest& request, Receiver& receiver, Done<Opened> opened) {
  take_notices();
  auto feed = std::make_unique<DeviceFeed>(*this, receiver);
  Done<Opened> open = feed->attachment.guard(std::move(opened));
  const auto device = attempt([&] { return &shard_.connect(request, *feed, host_.now()); });
  if (device) feed->device = *device;

  if (device && (*device)->unsaved_change != 0) {
    // While the disk fails, a device still gets what was accepted. But it is not told that it has subscribed.
    const bool subscribes = request.subscribes();
    save_now(request.key.user, [open, subscribes, answer = Shard::opened(**device)](const Result<Nothing>& saved) {
      open(saved || !subscribes ? Result(answer) : saved.error());
    });
  } else {
    // After a crash, only a device that was saved as connected is told of withdrawals that it may need.
    if (device && options_.saved) save_now(request.key.user, [](const auto&) {});
    defer_answer(std::move(open), device ? Result(Shard::opened(**device)) : device.error());
  }
  return feed;
}

void EmbeddedStore::ack(const Ack& ack, Done<std::size_t> done) {
  take_notices();
  auto pending = attempt([&] { return shard_.ack(ack, host_.now()); });
  if (!pending || !shard_.has_unsaved_ack(ack.key)) return defer_answer(std::move(done), std::move(pending));
  // It holds even if the disk fails, for as long as the process does.
  save_now(ack.key.user, [pending, done = std::move(done)](const auto&) { done(pending); });
}

void EmbeddedStore::change_topics(const TopicChange& change, Done<DeviceTopics> done) {
  take_notices();
  auto changed = attempt([&] { return shard_.change_topics(change, host_.now()); });
  if (!changed) return defer_answer(std::move(done), changed.error());
  // A stream that has a new token keeps it, whatever the disk does.
  if (!changed->must_be_saved || change.kind == TopicChange::Kind::renew)
    return defer_answer(std::move(done), std::move(changed->topics));
  answer_when_saved(change.key.user, std::move(done), std::move(changed->topics));
}

void EmbeddedStore::report(const std::string& user, const std::string& device_id, Done<UserReport> done) {
  take_notices();
  defer_answer(std::move(done), shard_.report(user, device_id, host_.now()));
}

void EmbeddedStore::forget(const std::string& user, const std::string& device_id, Done<bool> done) {
  take_notices();
  const bool found = shard_.forget(user, device_id, host_.now());
  found ? answer_when_saved(user, std::move(done), true) : defer_answer(std::move(done), false);
}

/// Of a user whose state is large, one copy at a time is on its way to the disk.
void EmbeddedStore::save_now(const std::string& user, Done<Nothing> done) {
  constexpr std::size_t large = 64 * kib;
  if (const auto next = next_saves_.find(user); next != next_saves_.end())
    return next->second.push_back(std::move(done));
  if (commit_queue_.is_stalled()) return defer_answer(std::move(done), CommitQueue::stall_error());
  Shard::SaveTicket ticket;
  auto& records = job().records;
  const std::size_t first = records.size();
  shard_.save(user, records, &ticket);
  std::size_t bytes = 0;
  for (std::size_t i = first; i < records.size(); ++i) bytes += records[i].bytes.size();
  const bool is_large = bytes > large;
  if (is_large) next_saves_.try_emplace(user);
  job().saves.push_back({});
  waiters_.saves.emplace_back(
      [this, is_large, ticket = std::move(ticket), done = std::move(done)](Result<Nothing> saved) {
        if (is_large) save_again(ticket.user);
        if (saved) shard_.confirm_saved(ticket);
        done(std::move(saved));
      });
}

void EmbeddedStore::save_again(const std::string& user) {
  auto waiting = std::move(next_saves_.extract(user).mapped());
  if (waiting.empty()) return;
  save_now(user, [dones = std::move(waiting)](const Result<Nothing>& saved) {
    for (const auto& done : dones) log::contain([&] { done(saved); });
  });
}

void EmbeddedStore::tick() {
  constexpr std::size_t users_in_a_tick = 5000;
  constexpr unsigned ticks_between_checkpoints = 10;
  take_notices();
  shard_.sweep(host_.now(), users_in_a_tick);
  tell_stale_presence(shard_, host_.now());
  fall_back();
  for (const auto& task : std::exchange(at_tick_, {})) task();
  if (++ticks_ % ticks_between_checkpoints == 0 && shard_.fate_bytes() > 0) {
    take_fates();
    request_turn();
  }
  has_read_failed_ = false;
  if (shard_.have_holds_changed() || shard_.wants_payloads() || !held_answers_.empty()) request_turn();
  if (!options_.saved) return;
  if (!job_.empty()) request_turn();
  if (commit_queue_.is_stalled()) return request_turn();

  for (const auto& user : std::exchange(low_on_numbers_, {})) {
    if (!shard_.find(user)) continue;
    save_now(user, [this, user](const Result<Nothing>& saved) {
      if (!saved) low_on_numbers_.insert(user);
    });
  }
  if (ticks_ >= ticks_between_checkpoints && changes_.users.empty()) {
    ticks_ = 0;
    changes_ = shard_.take_changes(false);
  }
  checkpoint(users_in_a_tick);
}

/// Messages are released only with, or after, the states that no longer need them.
void EmbeddedStore::checkpoint(std::size_t max_users) {
  for (; max_users > 0 && !changes_.users.empty(); --max_users, changes_.users.pop_back()) {
    shard_.save(changes_.users.back(), job().records);
  }
  if (!changes_.users.empty()) return;
  job_.add(std::exchange(changes_, {}));
  if (!job_.empty()) request_turn();
}

void EmbeddedStore::checkpoint_all(bool numbers) {
  constexpr auto all = std::numeric_limits<std::size_t>::max();
  checkpoint(all);
  changes_ = shard_.take_changes(numbers);
  checkpoint(all);
}

void EmbeddedStore::stop(std::function<void()> stopped) {
  checkpoint_all(options_.saved);
  take_fates();
  submit();
  turn();
  defer(std::move(stopped));
}

void EmbeddedStore::add_stats(StoreStats& stats) {
  take_notices();
  stats.mailboxes += shard_.stats();
  stats.published += published_;
  stats.stored_bytes = quotas_.stored_bytes.used();
  stats.resident_bytes = quotas_.resident_bytes();
  stats.fate_bytes = quotas_.fate_bytes.used();
  stats.commit_time = commit_queue_.commit_time();
  stats.no_room = refusal_when_full(
      [this](Priority priority, std::size_t bytes) { return quotas_.refusal_of(priority, bytes, bytes, limits_); });
  if (quotas_.devices.used() >= limits_.devices) stats.no_room_for_devices = too_many_devices(limits_.devices);
}

}  // namespace ramen
