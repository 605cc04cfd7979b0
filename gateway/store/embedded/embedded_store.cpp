#include "gateway/store/embedded/embedded_store.hpp"

#include <limits>

#include "core/assert.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/base/log.hpp"
#include "gateway/base/random.hpp"
#include "gateway/store/records.hpp"
#include "protocol/event_json.hpp"

namespace ramen {
namespace {

/// Runs a shard's call, which may throw a refusal.
template <class Call>
auto attempt(Call call) -> Result<decltype(call())> {
  try {
    return call();
  } catch (const Error& error) {
    return error;
  }
}

/// One waiter's exception must not leave the others unanswered.
template <class Tasks, class Dones>
void answer(Tasks& tasks, const Dones& dones) {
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
  refuse_each(waiters.publishes);
  refuse_each(waiters.posts);
  refuse_each(waiters.saves);
  refuse_each(waiters.reads);
}

}  // namespace

class EmbeddedStore::DeviceFeed final : public Feed, public Receiver {
 public:
  DeviceFeed(EmbeddedStore& store, Receiver& receiver) : store_(store), receiver_(receiver) {}
  ~DeviceFeed() override { close(CloseReason::closed); }

  std::optional<Delivery> take(Time now) override {
    if (!device) return std::nullopt;
    if (device->mailbox.last_seq() + seq_block / 2 > device->reserved_seq)
      store_.low_on_numbers_.insert(*device->user->name);
    auto delivery = store_.shard_.take(*device, now);
    if (!delivery) told_ = false;
    return delivery;
  }

  void set_round_trip(Duration time) override {
    if (device) device->profile.round_trip = time;
  }

  void close(CloseReason reason) override {
    attachment.cancel();
    if (device) store_.shard_.disconnect(*std::exchange(device, nullptr), store_.host_.now(), reason);
  }

  void on_ready(bool urgent) override {
    if (!std::exchange(told_, true) || urgent) receiver_.on_ready(urgent);
  }

  void on_full() override { receiver_.on_full(); }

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
      host_(std::move(host)) {
  shard_.on_event([this](const Event& event) {
    if (job_.events.size() >= limits_.queue_messages && commit_queue_.is_stalled()) return;
    const Time now = host_.now();
    job().events.push_back(event_publication(event, message_ids().next(now), now));
  });
  commit_queue_.attach(options.index, host_.request_turn);
}

void EmbeddedStore::restore(Committer::Contents& contents) {
  shard_.restore(std::move(contents.users[options_.index]), contents.log, contents.last, host_.now());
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
  turn_requested_ = false;
  const bool is_stalled = commit_queue_.is_stalled();
  if (!is_stalled) submit();
  catch_up();
  for (Job& job : std::exchange(finished_, {})) {
    RAMEN_ASSERT(!submitted_.empty() && job.shard == options_.index);
    const Waiters waiters = std::move(submitted_.front());
    submitted_.pop_front();
    answer(job.publishes, waiters.publishes);
    answer(job.posts, waiters.posts);
    answer(job.saves, waiters.saves);
    answer(job.reads, waiters.reads);
  }
  if (is_stalled) refuse_waiters();
  answer_deferred();
}

void EmbeddedStore::answer_deferred() {
  for (const auto& task : std::exchange(deferred_, {})) log::contain(task);
}

void EmbeddedStore::submit() {
  if (job_.empty()) return;
  job_.shard = options_.index;
  submitted_.push_back(std::exchange(waiters_, {}));
  commit_queue_.submit(std::exchange(job_, {}));
  host_.on_submitted();
}

/// What the commit queue has already may still be committed, if the disk comes back.
void EmbeddedStore::refuse_waiters() {
  job_.publishes.clear();
  job_.posts.clear();
  job_.saves.clear();
  job_.reads.clear();
  const Waiters latest = std::exchange(waiters_, {});
  for (Waiters& waiters : submitted_) refuse(std::exchange(waiters, {}), CommitQueue::stall_error());
  refuse(latest, CommitQueue::stall_error());
}

/// Comes before all that reads or changes a device, so that it sees every message that any loop has answered for.
/// An exception here ends the process: a start replays the log, whereas going on would lose part of a batch.
void EmbeddedStore::catch_up() noexcept {  // NOLINT(bugprone-exception-escape)
  if (!commit_queue_.has_notices(options_.index)) return;
  const Time now = host_.now();
  // The turn that the commit queue asked for is still to come, and will answer the jobs.
  for (auto& notice : commit_queue_.take_notices(options_.index)) {
    std::ranges::move(notice.finished, std::back_inserter(finished_));
    if (!notice.batch) continue;
    // Every shard gets every batch, so only one counts.
    if (options_.index == 0)
      published_ += static_cast<std::uint64_t>(std::ranges::count(notice.batch->publications, false, is_for_queue));
    shard_.deliver(notice.batch->publications, now);
    // A member that misses one of these finds it in the history when the next comes.
    for (const auto& posted : notice.batch->chat) log::contain([&] { rooms_.on_chat(posted.first, posted.second); });
  }
}

void EmbeddedStore::publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done) {
  job().publishes.push_back({std::move(publications)});
  waiters_.publishes.push_back(std::move(done));
}

void EmbeddedStore::post(ChatPost post, Done<ChatMessage> done) {
  job().posts.push_back({std::move(post)});
  waiters_.posts.push_back(std::move(done));
}

void EmbeddedStore::history(HistoryQuery query, Done<HistoryPage> done) {
  job().reads.push_back({std::move(query)});
  waiters_.reads.push_back(std::move(done));
}

std::unique_ptr<Feed> EmbeddedStore::connect(const ConnectRequest& request, Receiver& receiver, Done<Nothing> opened) {
  catch_up();
  auto feed = std::make_unique<DeviceFeed>(*this, receiver);
  Done<Nothing> open = feed->attachment.guard(std::move(opened));
  const auto device = attempt([&] { return &shard_.connect(request, *feed, host_.now()); });
  if (device) feed->device = *device;

  if (device && (*device)->unsaved_change != 0) {
    // While the disk fails, a device still gets what was accepted. But it is not told that it has subscribed.
    const bool subscribes = request.topics && !request.topics->list().empty();
    save_now(request.key.user,
             [open, subscribes](Result<Nothing> saved) { open(subscribes ? std::move(saved) : Nothing()); });
  } else {
    defer_answer(std::move(open), device ? Result(Nothing()) : device.error());
  }
  return feed;
}

void EmbeddedStore::ack(const DeviceKey& key, Seq seq, Done<std::size_t> done) {
  catch_up();
  defer_answer(std::move(done), attempt([&] { return shard_.ack(key, seq, host_.now()); }));
}

void EmbeddedStore::change_topics(const TopicChange& change, Done<TopicSet> done) {
  catch_up();
  const auto device = attempt([&] { return shard_.change_topics(change, host_.now()); });
  if (!device) return defer_answer(std::move(done), device.error());
  if (!*device) return defer_answer(std::move(done), TopicSet());
  const TopicSet& topics = (*device)->profile.topics;
  if ((*device)->unsaved_change == 0 || change.kind == TopicChange::Kind::read)
    return defer_answer(std::move(done), topics);
  save_now(change.key.user, [topics, done = std::move(done)](const Result<Nothing>& saved) {
    done(saved ? Result(topics) : saved.error());
  });
}

void EmbeddedStore::report(const std::string& user, const std::string& device_id, Done<UserReport> done) {
  catch_up();
  defer_answer(std::move(done), shard_.report(user, device_id, host_.now()));
}

void EmbeddedStore::forget(const std::string& user, const std::string& device_id, Done<bool> done) {
  catch_up();
  const bool found = shard_.forget(user, device_id, host_.now());
  if (!found || !options_.saved) return defer_answer(std::move(done), found);
  save_now(user,
           [done = std::move(done)](const Result<Nothing>& saved) { done(saved ? Result(true) : saved.error()); });
}

/// Of a user whose state is large, one copy at a time is on its way to the disk.
void EmbeddedStore::save_now(const std::string& user, Done<Nothing> done) {
  constexpr std::size_t large = 64 * kib;
  if (const auto next = next_saves_.find(user); next != next_saves_.end())
    return next->second.push_back(std::move(done));
  if (commit_queue_.is_stalled()) return defer_answer(std::move(done), CommitQueue::stall_error());
  Shard::SaveTicket ticket;
  bool is_large = false;
  // The user may have been removed while this save waited, and was then saved before that.
  if (shard_.find(user)) {
    const UserState state = shard_.save(user);
    job().users.push_back({user, records::encode_user(state)});
    ticket = shard_.ticket(state);
    is_large = job_.users.back().state.size() > large;
  }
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
  catch_up();
  shard_.sweep(host_.now(), users_in_a_tick);
  if (!options_.saved) return;
  if (!job_.empty()) request_turn();
  if (commit_queue_.is_stalled()) return request_turn();

  for (const auto& user : std::exchange(low_on_numbers_, {})) {
    if (!shard_.find(user)) continue;
    save_now(user, [this, user](const Result<Nothing>& saved) {
      if (!saved) low_on_numbers_.insert(user);
    });
  }
  if (++ticks_ >= ticks_between_checkpoints && changes_.users.empty()) {
    ticks_ = 0;
    changes_ = shard_.take_changes(false);
  }
  checkpoint(users_in_a_tick);
}

/// Messages are released only with, or after, the states that no longer need them.
void EmbeddedStore::checkpoint(std::size_t max_users) {
  for (; max_users > 0 && !changes_.users.empty(); --max_users, changes_.users.pop_back()) {
    const std::string& name = changes_.users.back();
    const User* user = shard_.find(name);
    if (!user || user->dirty) job().users.push_back({name, user ? records::encode_user(shard_.save(name)) : ""});
  }
  if (!changes_.users.empty()) return;
  for (const Position position : changes_.released) job().released.push_back(position);
  changes_ = {};
}

void EmbeddedStore::stop(std::function<void()> stopped) {
  constexpr auto all = std::numeric_limits<std::size_t>::max();
  checkpoint(all);
  changes_ = shard_.take_changes(options_.saved);
  checkpoint(all);
  submit();
  turn();
  defer(std::move(stopped));
}

void EmbeddedStore::add_stats(StoreStats& stats) {
  catch_up();
  stats.mailboxes += shard_.stats();
  stats.published += published_;
  stats.has_totals = true;
  stats.stored_bytes = quotas_.stored_bytes.used();
  stats.commit_time = commit_queue_.commit_time();
}

}  // namespace ramen
