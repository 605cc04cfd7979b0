#pragma once

#include <array>
#include <map>
#include <set>

#include "gateway/base/join.hpp"
#include "gateway/store/shared/log_io.hpp"
#include "gateway/store/shared/messenger.hpp"

namespace ramen::shared {

/// Tidies the logs that have grown or are due, and takes back the devices of loops that have died. Every gateway does
/// a share of that.
class Sweeper {
 public:
  using VisitUser = std::function<void(Request, Done<Answer>)>;

  Sweeper(Context& context, Messenger& messenger, VisitUser visit)
      : context_(context), messenger_(messenger), visit_(std::move(visit)) {}

  /// One at a time for each log.
  void tidy(const std::string& log, Done<Nothing> done);

  /// Has a topic's log lose all its entries, as to an overflow.
  void empty_topic(const std::string& log, Done<Nothing> done);

  /// Puts off the time at which this loop counts as dead.
  void renew_lease();

  /// Takes what is due off the agendas.
  void tick();

  /// For a loop that stops. Whatever devices it could not let go of are due at once.
  void end_lease();

 private:
  /// The entries of a topic's log whose receipts its devices may have yet to give.
  struct Owed {
    std::vector<Position> positions;
    Position last = 0;  ///< How far a device must have heard the log for that, which is past any note.
  };

  static constexpr std::size_t most_long_sweeps = 64;
  static constexpr std::size_t most_falling_back = 512;

  void sweep(const std::string& agenda, const std::string& dead_loop, const Done<Nothing>& done);
  void sweep_due(const std::string& name, const std::string& dead_loop, const Done<Nothing>& done);
  void fall_back(const std::string& user, const Done<Nothing>& done);
  void visit_for_fallbacks(const std::string& user, std::vector<Done<Nothing>> waiting);
  void sweep_loop(const std::string& loop, const Done<Nothing>& done);
  void tidy_topic(const std::string& log, TopicRules rules, Done<Owed> done);
  void tidy_revocations(const Done<Nothing>& done);
  void read_receipt_readers(Done<bool> done);
  void sweep_topic(const std::string& log, const Done<Nothing>& done);
  void settle_topic(const std::string& log, const Done<Nothing>& done);
  void visit_holders(const std::string& log, Position owed, const std::string& cursor, const Done<Nothing>& done);

  Context& context_;
  Messenger& messenger_;
  VisitUser visit_;
  TextMap<std::vector<Done<Nothing>>> tidying_;
  std::multimap<std::string, std::string> claims_;  ///< The names that are being worked on, by agenda.
  std::set<std::string> swept_topics_;
  TextMap<std::vector<Done<Nothing>>> falling_back_;  ///< The users being visited, and who waits for the visit after.
  std::size_t long_sweeps_ = 0;
  std::array<bool, Context::agendas> is_sweeping_{};
  bool is_sweeping_fallbacks_ = false;
  Interval sweeps_{std::chrono::milliseconds(500)};
  Interval claim_renewals_{std::chrono::seconds(10)};
  Instant next_lease_;
};

}  // namespace ramen::shared
