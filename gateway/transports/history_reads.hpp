#pragma once

#include <deque>

#include "core/budget.hpp"
#include "core/chat.hpp"
#include "gateway/base/clock.hpp"

namespace ramen {

struct Worker;

/// One loop's reads of chat history. Each needs room for the largest slice, though few are so large. So when many come
/// at once, as after a restart, those that find no room wait a little.
class HistoryReads {
 public:
  /// The room stays taken for as long as the `Charge` is kept.
  using OnPage = std::function<void(const Result<HistoryPage>&, const std::shared_ptr<Charge>&)>;

  explicit HistoryReads(Worker& worker) : worker_(worker) {}

  /// Throws a 429 if it is the account's own share that is full.
  void read(HistoryQuery query, const std::shared_ptr<Account>& account, OnPage done);

  /// Starts those that have room now, and refuses those that have waited too long.
  void resume();

 private:
  struct Read {
    HistoryQuery query;
    std::shared_ptr<Account> account;
    OnPage done;
    Instant deadline;
  };

  void start(Read read, std::size_t bytes);

  Worker& worker_;
  std::deque<Read> waiting_;
};

}  // namespace ramen
