#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "gateway/base/clock.hpp"
#include "gateway/config/settings.hpp"
#include "protocol/key_set.hpp"

namespace ramen {

/// The keys that verify tokens. Those from `--jwks-url` are fetched on its own thread, and kept while that fails.
class KeyRing {
 public:
  explicit KeyRing(const Settings& settings);

  void start();
  void stop() { fetcher_ = {}; }

  /// Takes up what the settings' files hold now.
  void reload();

  std::shared_ptr<const std::vector<TokenKey>> keys() const;

  /// Rises whenever a key has gone.
  std::uint64_t removals() const { return removals_; }

  /// Whether there is a key set that has never been fetched.
  bool is_incomplete() const;

  /// A 503 that says why the key set gives no key, if it gives none.
  std::optional<Error> health_error() const;

  /// Calls `then`, on another thread, after the next fetch. False, with no call, if it is too soon for one.
  bool refresh(std::function<void()> then);

 private:
  void keep_fetching(const std::stop_token& stop);
  Result<KeySet> fetch(const std::stop_token& stop) const;
  void take(KeySet set);
  void gather();

  const Settings& settings_;
  std::atomic<std::uint64_t> removals_ = 0;
  mutable std::mutex mutex_;  ///< Guards all below.
  std::condition_variable_any wanted_;
  std::optional<KeySet> fetched_;
  std::shared_ptr<const std::vector<TokenKey>> keys_ = std::make_shared<const std::vector<TokenKey>>();
  std::optional<Error> health_error_;
  std::vector<std::function<void()>> waiting_;
  bool fetching_ = false;
  Interval refreshes_;
  std::jthread fetcher_;
};

}  // namespace ramen
