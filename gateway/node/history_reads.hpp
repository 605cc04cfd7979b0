#pragma once

#include <deque>

#include "core/budget.hpp"
#include "core/chat.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/net/loop.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// One loop's reads of chat history. Each reserves memory for the largest slice, though few are so large. So when
/// many come at once, as after a restart, those that find none free wait a little.
class HistoryReads {
 public:
  /// The memory stays reserved for as long as the `Charge` is kept.
  using OnPage = std::function<void(const Result<HistoryPage>&, const std::shared_ptr<Charge>&)>;

  HistoryReads(Loop& loop, Store& store, const Limits& limits) : loop_(loop), store_(store), limits_(limits) {}

  /// Throws a 429 if it is the account's own share that is full.
  void read(HistoryQuery query, const std::shared_ptr<Account>& account, OnPage done);

  /// Reads a later slice of a page, in the memory that was reserved for its first.
  void read_on(HistoryQuery query, std::shared_ptr<Charge> reserved, Done<HistoryPage> done);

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

  Loop& loop_;
  Store& store_;
  const Limits& limits_;
  std::deque<Read> waiting_;
};

}  // namespace ramen
