#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <memory>
#include <vector>

#include "gateway/store/shared/log_io.hpp"

namespace ramen::shared {

/// A log's entries after `from`, as far as they have been delivered. It grows for as long as someone has it.
struct LogCopy {
  Position from = 0;
  UserState saved;  ///< Empty until older entries have been read.
  Entries entries;
};

/// Someone who waits for a copy to have the entries after a position.
struct BackRead {
  std::shared_ptr<LogCopy> copy;
  Position after;
  Done<std::shared_ptr<const LogCopy>> done;
};

/// The logs that one loop listens to. It notices what it has missed, and delivers their entries in one order.
class LiveLogs {
 public:
  /// A log is listened to for as long as someone has this.
  class Live {
   public:
    Live(LiveLogs& owner, std::string log);
    ~Live();
    Live(const Live&) = delete;
    Live& operator=(const Live&) = delete;

    /// Whether every entry up to `position` has been heard of, and the next will be.
    bool has_heard(Position position) const { return state_ == State::live && position <= heard_; }

    const std::string name;
    Position born = 0;
    Position delivered = 0;

   private:
    friend class LiveLogs;

    enum class State : std::uint8_t { deaf, unread, reading, live };

    /// What only a log that is being opened or read needs.
    struct Work {
      std::vector<std::pair<Instant, Done<Nothing>>> waiters;  ///< For its being live, each until a deadline.
      std::vector<std::pair<Notice, std::string>> early;       ///< The notices that came while it was read.
      std::vector<std::weak_ptr<LogCopy>> copies;
      std::shared_ptr<LogCopy> newest;
      Instant newest_until;
      std::vector<BackRead> back_reads;
      bool is_reading_back = false;
    };

    LiveLogs& owner_;
    std::weak_ptr<Live> self_;
    Position heard_ = 0;
    std::uint32_t reads_ = 0;  ///< Only the last one counts.
    State state_ = State::deaf;
    bool has_started_ = false;
    std::unique_ptr<Work> work_;
  };

  using Ref = std::shared_ptr<Live>;
  using CopyRef = std::shared_ptr<const LogCopy>;

  struct Callbacks {
    std::function<void(const std::string& log, std::span<const std::shared_ptr<const Message>>)> on_entries;
    std::function<void(const std::string& log, Position born)> on_reborn;  ///< 0 if it has been deleted.
    std::function<void(const std::string& log, const UserState& saved)> on_missed;
  };

  LiveLogs(Context& context, Callbacks callbacks) : context_(context), callbacks_(std::move(callbacks)) {}
  ~LiveLogs();

  Ref listen(const std::string& log);

  /// Gives a copy that has all entries after `after`, or with none, those that come from now on. Devices that connect
  /// at about the same time share one. The caller keeps `live` until it is answered.
  void open(const Ref& live, std::optional<Position> after, Done<CopyRef> done);

  /// Calls `done` once all that was appended before this call has been delivered, of the logs that are live.
  void settle(std::function<void()> done);

  /// Reads what is new in it, in case a notice was lost.
  void check(Live& live);

  /// Answers once all that the log has now has been heard, even if its last notice was lost. The caller keeps `live`.
  void confirm(const Ref& live, Done<Nothing> done);

  void on_listening(const std::string& log);
  void on_deaf(const std::string& log, const Error& error);
  void on_notice(const std::string& log, const Notice& notice);

  void tick();

 private:
  struct Pending {
    Position position;
    Ref live;
    std::shared_ptr<const Message> message;  ///< Null for the place of entries that have ended unheard.
    std::uint64_t round;                     ///< How many flushes had been started when it came.
    std::shared_ptr<const UserState> missed =
        {};                     ///< For no message: a summary that covers what comes after `position`.
    bool is_withdrawn = false;  ///< By a note that has been tidied away unheard.
  };

  struct Settling {
    std::uint64_t round;
    std::optional<Position> last;  ///< Of what had come when a later flush ended.
    std::function<void()> done;
  };

  Live* find(const std::string& log);
  Live::Work& work_of(Live& live);
  void set_state(Live& live, Live::State state);
  void start_reading(Live& live);
  void on_read(Live& live, const Result<Snapshot>& read);
  void set_born(Live& live, Position born);
  void take_notice(Live& live, const Notice& notice);
  static void answer_waiters(Live& live, const Result<Nothing>& result);
  void when_live(Live& live, Done<Nothing> done);
  void open_live(const Ref& live, std::optional<Position> after, const Done<CopyRef>& done);
  void read_back(const Ref& live, BackRead wanted);
  void start_reading_back(Live& live);
  bool tick(Live& live, Instant now);
  void check_some();

  // live_order.cpp
  void add(Live& live, std::shared_ptr<const Message> message, bool is_withdrawn = false);
  void add_place(Live& live, Position position);
  void add_missed(Live& live, const UserState& saved);
  void request_turn();
  void turn();
  void deliver_missed(const Pending& pending, Time now);
  void prefetch(std::span<const Pending> batch);
  void deliver(std::size_t count);
  void answer_settled();

  Context& context_;
  Callbacks callbacks_;
  boost::unordered_flat_map<std::string_view, Live*, TextHash> logs_;
  std::vector<std::weak_ptr<Live>> working_;    ///< Those that have a `work_`.
  std::vector<std::weak_ptr<Live>> unchecked_;  ///< In this round of checks.
  std::size_t checks_in_a_tick_ = 0;
  Instant next_checks_;

  std::vector<Pending> pending_;
  std::deque<Settling> settling_;
  std::uint64_t rounds_started_ = 0;
  std::uint64_t rounds_ended_ = 0;
  bool has_read_entries_ = false;  ///< Some of `pending_` did not come straight from notices.
  std::size_t stale_ = 0;          ///< The logs that have started, and are not live.
  Instant stale_since_;
  bool is_turn_requested_ = false;
};

}  // namespace ramen::shared
