#pragma once

#include <deque>
#include <set>

#include "core/shard.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/done.hpp"
#include "gateway/store/embedded/commit_queue.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// One loop's part of the memory or SQLite store: its shard, and the commit queue's work for it.
/// It has no thread or clock of its own, so a simulation can drive it step by step.
class EmbeddedStore final : public Store {
 public:
  struct Host {
    std::function<Time()> now;
    std::function<void()> request_turn;  ///< From any thread: have `turn` called soon.
    std::function<void()> on_submitted;
  };

  EmbeddedStore(const Limits& limits, Quotas& quotas, Shard::Options options, CommitQueue& commit_queue,
                RoomListener& rooms, Host host);

  /// For `Storage::load`.
  Shard::Restorer restorer() { return {shard_, host_.now()}; }

  /// Submits what was asked since the last turn, and answers what has been committed.
  void turn();

  /// The last part of a turn: answers the calls that needed no commit.
  void answer_deferred();

  void publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done) override;
  void broadcast(std::vector<Publication> publications, Done<Nothing> done) override;
  void read_retained(const RetainedQuery& query, Done<Retained> done) override;
  SharedPresence* shared_presence() override { return nullptr; }
  StatusBoard* status_board() override { return nullptr; }
  std::unique_ptr<Feed> connect(const ConnectRequest& request, Receiver& receiver, Done<Opened> opened) override;
  void ack(const Ack& ack, Done<std::size_t> done) override;
  void change_topics(const TopicChange& change, Done<DeviceTopics> done) override;
  void change_grants(const GrantChange& change, Done<TopicSet> done) override;
  void erase(const std::string& user, Done<Nothing> done) override;
  void read_fates(const FateQuery& query, Done<Fates> done) override;
  void find_pending(const MessageId& id, Done<RecipientSearch> done) override { scan_logs({id}, {}, done); }
  void find_recorded(RecipientSearch found, Done<RecipientSearch> done) override {
    search_fates({std::move(found)}, done);
  }
  bool knows_all_messages() const override { return options_.count == 1; }
  void keep_revocation(const Revocation& revocation, Done<Nothing> done) override;
  void report(const std::string& user, const std::string& device_id, Done<UserReport> done) override;
  void forget(const std::string& user, const std::string& device_id, Done<bool> done) override;
  void post(ChatPost post, Done<ChatMessage> done) override;
  void history(HistoryQuery query, Done<HistoryPage> done) override;
  void watch_room(const std::string&, bool) override {}
  void delete_chat(ChatDeletion deletion, Done<bool> done) override;
  void mark_read(ReadMark mark, Done<std::size_t> done) override;
  void list_rooms(RoomsQuery query, Done<std::vector<RoomSummary>> done) override;
  void tell_room(const RoomEvent& event) override { commit_queue_.broadcast({{}, event}); }
  void claim_lease(const std::string&, Done<bool> done) override { defer_answer(std::move(done), true); }
  void tick() override;
  void stop(std::function<void()> stopped) override;
  TextMap<std::size_t> take_expired() override { return shard_.take_expired(); }
  void add_stats(StoreStats& stats) override;

 private:
  class DeviceFeed;

  Job& job();
  void request_turn();
  void defer(std::function<void()> task);
  template <class T>
  void defer_answer(Done<T> done, std::type_identity_t<Result<T>> result) {
    defer([done = std::move(done), result = std::move(result)]() mutable { done(std::move(result)); });
  }
  void submit();
  void take_fates();
  void refuse_waiters();
  void take_notices() noexcept;
  void deliver(const Broadcast& broadcast, Time now);
  void tell_rooms(const Batch& batch);
  void list_on(RoomListing listing, const Done<std::vector<RoomSummary>>& done);
  void hold_answers(const Job& job, const Batch& batch, Waiters& waiters);
  void read_payloads();
  void save_now(const std::string& user, Done<Nothing> done);
  void save_again(const std::string& user);
  void checkpoint(std::size_t max_users);
  void checkpoint_all(bool numbers);
  void scan_logs(RecipientSearch found, Shard::LogScan scan, const Done<RecipientSearch>& done);
  void search_fates(FateBook::Search search, const Done<RecipientSearch>& done);
  void fall_back();
  void scrub(const std::string& user, Time deadline, const Done<Nothing>& done);

  /// Runs a shard's call, which may throw a refusal.
  template <class Call>
  static auto attempt(Call call) -> Result<decltype(call())> {
    try {
      return call();
    } catch (const Error& error) {
      return error;
    }
  }

  /// Answers with `value` once the user is saved.
  template <class T>
  void answer_when_saved(const std::string& user, Done<T> done, std::type_identity_t<T> value) {
    if (!options_.saved) return defer_answer(std::move(done), std::move(value));
    save_now(user, [done = std::move(done), value = std::move(value)](const Result<Nothing>& saved) {
      done(saved ? Result<T>(value) : saved.error());
    });
  }

  const Limits& limits_;
  Quotas& quotas_;
  Shard::Options options_;
  Shard shard_;
  CommitQueue& commit_queue_;
  RoomListener& rooms_;
  Host host_;
  Job job_;
  Waiters waiters_;                ///< For `job_`.
  std::deque<Waiters> submitted_;  ///< For each job that is with the commit queue or in `finished_`, oldest first.
  TextMap<std::vector<Done<Nothing>>> next_saves_;  ///< The large users being saved, and who waits for the save after.
  bool turn_requested_ = false;
  std::vector<std::pair<Job, std::shared_ptr<const Batch>>> finished_;
  HeldAnswers held_answers_;
  bool has_read_failed_ = false;  ///< Since the last tick.
  Interval read_errors_{std::chrono::minutes(1)};
  std::vector<std::function<void()>> deferred_;
  std::vector<std::function<void()>> at_tick_;
  Changes changes_;  ///< What the checkpoint under way has yet to save.
  unsigned ticks_ = 0;
  std::set<std::string> low_on_numbers_;
  std::uint64_t published_ = 0;
};

}  // namespace ramen
