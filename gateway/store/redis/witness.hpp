#pragma once

#include <map>

#include "gateway/base/join.hpp"
#include "gateway/store/redis/context.hpp"

namespace ramen {

/// Notices when a primary no longer has writes that it had confirmed, and then begins a new run of the store. It cannot
/// tell whose those were, so every device is owed a gap.
class RedisWitness {
 public:
  RedisWitness(RedisContext& context, std::function<void()> on_new_run)
      : context_(context), on_new_run_(std::move(on_new_run)) {}

  /// Call before a write to `key` whose loss must be noticed.
  void count_write(std::string_view key, redis::Safety safety);

  /// Asks every primary, and then learns the run.
  void check(Done<Nothing> done);

  /// Begins a new run, for a loss that was found in another way.
  void report_loss(Done<Nothing> done);

  /// Raises each primary's clock to the highest position seen. One that is failing is not waited for.
  void spread_clock(std::function<void()> done);

  /// A key on each primary. With braces in the prefix, all keys are on one.
  std::vector<std::string> key_of_each_primary();

  /// For a loop that stops.
  void leave();

  std::uint64_t run() const { return run_; }

 private:
  struct Counts {
    std::uint64_t all = 0;
    std::uint64_t own = 0;
    std::uint64_t run = 0;     ///< When they were last found sound.
    std::uint64_t losses = 0;  ///< Only the calls made since the last one count.
    bool is_failing = false;
    bool is_confirming = false;
    std::array<bool, 3> is_posted{};  ///< By safety.
  };

  const std::string* key_on(const redis::Node* primary);
  void ask(const std::string& key, std::uint64_t step, redis::Safety safety, const Done<Nothing>& done);
  void read_run(const Done<Nothing>& done);
  void start_check();

  RedisContext& context_;
  std::function<void()> on_new_run_;
  std::map<const redis::Node*, std::string> keys_;
  std::optional<std::uint64_t> routing_version_;  ///< That `keys_` is for.
  std::map<std::string, Counts> counts_;          ///< By key. A key that has moved is still asked.
  std::uint64_t run_ = 0;
  std::uint64_t lost_run_ = 0;  ///< The last in which a loss was found.
  std::vector<Done<Nothing>> next_checks_;
  bool is_checking_ = false;
};

}  // namespace ramen
