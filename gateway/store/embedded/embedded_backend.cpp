#include "gateway/store/embedded/embedded_backend.hpp"

#include <cstdlib>
#include <future>
#include <thread>

#include "gateway/base/clock.hpp"
#include "gateway/base/log.hpp"
#include "gateway/base/random.hpp"
#include "gateway/net/loop.hpp"
#include "gateway/store/embedded/committer.hpp"
#include "gateway/store/embedded/embedded_store.hpp"

namespace ramen {
namespace {

template <class Work>
auto naming_the_store(const std::string& name, Work work) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot use the store {}: {}", name, error.what()));
  }
}

/// With a file, one thread commits, so no loop waits on the disk. In memory the loop that submits also commits.
class EmbeddedBackend final : public StoreBackend {
 public:
  EmbeddedBackend(const Settings& settings, const Committer::Options& options, Revocations& revocations)
      : limits_(settings.limits),
        shards_(options.shards),
        durable_(options.path.has_value()),
        committer_(options, limits_, quotas_),
        retention_(limits_, quotas_, durable_),
        commit_queue_(committer_, retention_, shards_),
        name_(settings.store) {
    revocations.add(committer_.load_revocations(time_now()));
  }

  std::unique_ptr<Store> attach(std::size_t index, Loop& loop, RoomListener& rooms) override {
    EmbeddedStore::Host host{time_now, [this, index, &loop] { loop.post([this, index] { stores_[index]->turn(); }); },
                             [this] {
                               if (!durable_) commit_queue_.commit(time_now);
                             }};
    auto store = std::make_unique<EmbeddedStore>(
        limits_, quotas_, Shard::Options{index, shards_, durable_, random_seed(), false, &retention_}, commit_queue_,
        rooms, std::move(host));
    stores_.push_back(store.get());
    if (stores_.size() == shards_) {
      naming_the_store(name_, [this] { load(); });
      writer_ = std::jthread([this](const std::stop_token& stop) { write(stop); });
      watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
    }
    return store;
  }

  std::optional<Error> health_error() const override { return commit_queue_.health_error(); }

  std::string identity() const override { return committer_.identity(); }

  /// All that was accepted is on the disk already, so one that hangs is not waited for.
  bool close() override {
    const std::chrono::seconds patience(commit_queue_.is_stalled() ? 2 : 60);
    auto closed = std::async(std::launch::async, [this] {
      watcher_.request_stop();
      writer_ = {};
      commit_queue_.commit(time_now);
      return committer_.close(time_now());
    });
    if (closed.wait_for(patience) == std::future_status::ready) return closed.get();
    log::error("stopping without the store, whose disk does not answer");
    std::_Exit(1);
  }

 private:
  void load() {
    std::vector<Shard::Restorer> restorers;
    restorers.reserve(stores_.size());
    for (EmbeddedStore* store : stores_) restorers.push_back(store->restorer());
    committer_.load(restorers, time_now());
  }

  /// Committing also expires idempotency keys and retries a failed disk, so it is done even with no jobs.
  void write(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      durable_ ? commit_queue_.wait_for_jobs(tick_interval) : std::this_thread::sleep_for(tick_interval);
      commit_queue_.commit(time_now);
    }
  }

  /// On a thread of its own, since the writer's may hang.
  void watch(const std::stop_token& stop) const {
    for (bool failing = false; !stop.stop_requested(); std::this_thread::sleep_for(tick_interval)) {
      const auto error = health_error();
      if (error && !failing) log::error("{}; publishes are refused until it recovers", error->message);
      if (!error && failing) log::info("the store has recovered");
      failing = error.has_value();
    }
  }

  const Limits& limits_;
  std::size_t shards_;
  bool durable_;
  Quotas quotas_;
  Committer committer_;
  Retention retention_;
  CommitQueue commit_queue_;
  std::string name_;
  std::vector<EmbeddedStore*> stores_;
  std::jthread writer_;
  std::jthread watcher_;
};

}  // namespace

std::unique_ptr<StoreBackend> open_embedded_backend(const Settings& settings, Revocations& revocations) {
  Committer::Options options{std::nullopt, settings.sync_full, settings.threads};
  if (!equal_ignoring_case(settings.store, "memory")) options.path = settings.store;
  return naming_the_store(settings.store,
                          [&] { return std::make_unique<EmbeddedBackend>(settings, options, revocations); });
}

}  // namespace ramen
