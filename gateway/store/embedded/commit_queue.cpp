#include "gateway/store/embedded/commit_queue.hpp"

#include "core/store_errors.hpp"

namespace ramen {
namespace {

constexpr std::chrono::seconds longest_commit{5};

}  // namespace

void CommitQueue::submit(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  submitted_.notify_one();
}

void CommitQueue::wait_for_jobs(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  submitted_.wait_for(lock, timeout, [this] { return !jobs_.empty(); });
}

void CommitQueue::commit(const std::function<Time()>& clock) {
  const std::scoped_lock committing(commit_mutex_);
  std::unique_lock lock(mutex_);
  std::vector<Job> jobs = std::exchange(jobs_, {});
  lock.unlock();

  const Time start = clock();
  for (const Job& job : jobs) {
    if (!job.returned.empty()) retention_.take_back(job.returned);
  }
  // The retention's changes are a job that no shard waits for.
  jobs.emplace_back().add(retention_.sweep(start));
  stalled_from_ = Clock::now() + longest_commit;
  auto batch = std::make_shared<const Batch>(storage_.commit(jobs, start));
  stalled_from_ = Clock::time_point::max();
  jobs.pop_back();
  batch->publications.empty() ? batch.reset() : retention_.deliver(batch->publications, start);
  const Duration time = clock() - start;

  std::vector<Notice> notices(inboxes_.size(), Notice{batch, {}});
  for (Job& job : jobs) notices[job.shard].finished.push_back(std::move(job));

  lock.lock();
  health_error_ = storage_.health_error();
  if (batch) commit_time_.record(time);
  lock.unlock();
  notify(std::move(notices));
}

void CommitQueue::broadcast(Broadcast broadcast) {
  notify(std::vector(inboxes_.size(), Notice{{}, {}, std::make_shared<const Broadcast>(std::move(broadcast))}));
}

void CommitQueue::notify(std::vector<Notice> notices) {
  std::vector<const Inbox*> to_wake;
  std::unique_lock lock(mutex_);
  for (std::size_t shard = 0; shard < notices.size(); ++shard) {
    if (!notices[shard].batch && !notices[shard].broadcast && notices[shard].finished.empty()) continue;
    Inbox& inbox = inboxes_[shard];
    inbox.notices.push_back(std::move(notices[shard]));
    if (!inbox.filled.exchange(true)) to_wake.push_back(&inbox);
  }
  lock.unlock();
  for (const Inbox* inbox : to_wake) inbox->wake();
}

std::vector<CommitQueue::Notice> CommitQueue::take_notices(std::size_t shard) {
  const std::scoped_lock lock(mutex_);
  inboxes_[shard].filled = false;
  return std::exchange(inboxes_[shard].notices, {});
}

void CommitQueue::set_holds(std::size_t shard, Holds holds) {
  holds_.set(shard, std::move(holds));
  for (const Inbox& inbox : inboxes_) inbox.wake();
}

bool CommitQueue::is_stalled() const {
  const auto from = stalled_from_.load();
  return from != Clock::time_point::max() && Clock::now() >= from;
}

Error CommitQueue::stall_error() {
  return store_unavailable(fmt::format("the disk has not answered for {} s", longest_commit.count()));
}

std::optional<Error> CommitQueue::health_error() const {
  if (is_stalled()) return stall_error();
  const std::scoped_lock lock(mutex_);
  return health_error_;
}

Histogram CommitQueue::commit_time() const {
  const std::scoped_lock lock(mutex_);
  return commit_time_;
}

}  // namespace ramen
