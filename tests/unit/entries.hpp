#pragma once

#include <list>

#include "core/log.hpp"

namespace ramen::test {

/// Gives entries for a mailbox that is tested alone. Each has a log to itself, so no rule of logs acts on it. It must
/// outlive the mailbox.
class Entries final : Log::Observer {
 public:
  EntryRef of(const std::shared_ptr<const Message>& message) {
    return logs_.emplace_back(totals_, false, false)
        .append(pool_.keep(message), {}, Log::Arrival::usual, message->published_at, Limits(), *this);
  }

 private:
  void on_leave(const LogEntry&, Fate, Time, Claims) override {}
  bool wants_receipts(const Message&, Fate) override { return false; }
  bool has_room_for_departure(RecordKind /*kind*/) const override { return false; }

  MessagePool pool_{false};
  Log::Totals totals_;
  std::list<Log> logs_;
};

}  // namespace ramen::test
