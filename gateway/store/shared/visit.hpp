#pragma once

#include <list>
#include <map>
#include <set>

#include "gateway/store/shared/device_feed.hpp"
#include "gateway/store/shared/holder.hpp"

namespace ramen::shared {

/// The parts of a loop's store that a visit works with.
struct VisitParts {
  Context& context;
  LiveLogs& logs;
  EventQueue& events;
  Messenger& messenger;
  Holder& holder;
};

/// What a visit for a connection has besides its request.
struct Connecting {
  ConnectRequest request;
  DeviceFeed* feed;
  Lifetime::Handle attachment;  ///< The feed's.
  Done<Opened> opened;
};

/// Does something to a user: reads the user's log, has the devices that it concerns catch up, acts in the shard, and
/// saves. If another has saved meanwhile, it starts again. What concerns a connected device is asked of its holder.
///
/// It must exist until it has called `done`.
class Visit {
 public:
  Visit(VisitParts parts, Request request, std::optional<Connecting> connecting, Done<Answer> done);

  void start();

 private:
  static constexpr unsigned most_tries = 100;

  /// One of the user's devices.
  struct Slot {
    std::string id;
    std::string old_tag;
    std::string lease;  ///< Empty unless it is held.
    DeviceRecord record;
    bool is_wanted = false;   ///< It is to catch up.
    bool is_removed = false;  ///< And then be forgotten.
    bool has_vanished = false;
    bool may_wait = false;  ///< For a later save of the same visit.
    Subscriptions subscriptions = {};
    std::unique_ptr<HeldDevice> held = {};
  };

  struct OpenLog {
    LiveLogs::Ref log;
    LiveLogs::CopyRef copy;
  };

  /// What one try has read and made.
  struct Attempt {
    OpenLog user;
    Snapshot snapshot;
    std::shared_ptr<UserReplay> replay;
    std::map<std::string, OpenLog, std::less<>> topics;
    std::unique_ptr<TopicSwitch> topic_switch;
    std::list<Slot> slots;
    Slot* target = nullptr;
    std::vector<Event> events;
    std::vector<Position> due_fallbacks;
    Entries fallback_payloads;
    Answer answer;
    std::uint64_t run = 0;      ///< The store's, before the user was read.
    Time read_at;               ///< It may not know of an ack after this.
    bool has_more = false;      ///< Some devices have been left for another save.
    bool must_be_safe = false;  ///< Its save waits for a replica.
  };

  /// `step`, or the end of the visit if it throws.
  void guarded(const std::function<void()>& step);

  /// A callback that goes on to `step`, unless it is given an error.
  Join then(void (Visit::*step)());

  void begin();
  void read();
  void choose();
  void note_device(const StoredDevice& stored);
  void choose_target();
  bool verify_own();
  bool ask_holders();
  bool ask_for_acks();
  Join start_again();
  void give_up_turn();
  void ask(const Slot& slot, Request::Kind kind, CloseReason reason, const Join& join);
  void try_again();
  void finish(Result<Answer> answer);
  bool creates_device() const;
  bool is_about_one() const;
  std::optional<NewTopics> topics_after() const;
  bool answer_from_summary();
  void read_fallbacks(void (Visit::*next)());

  // visit_acting.cpp
  void open_topics();
  void open_topic(const std::string& topic, Position after, const Join& join);
  void renew(const Join& join);
  void settle();
  bool has_heard_all();
  void act();
  void adopt(Slot& slot);
  Answer carry_out();
  void change_grants();
  Answer followers() const;
  Answer report();

  // visit_saving.cpp
  std::string take_fates();
  void save();
  void on_save_failed(const Error& error);
  void on_conflict();
  void on_saved();

  Context& context_;
  VisitParts parts_;
  Request request_;
  std::optional<Connecting> connecting_;
  Done<Answer> done_;
  const std::string log_;
  bool listens_;           ///< It has devices catch up, for which it must hear their logs.
  bool is_first_ = false;  ///< Of its user's requests.
  bool has_turn_ = false;
  std::size_t record_bytes_ = 0;  ///< That it has read in this turn.
  bool has_checked_logs_ = false;
  std::map<std::string, Position> looked_for_;  ///< By topic: the highest of its devices' that it has been read for.
  unsigned tries_ = 0;
  std::set<std::string, std::less<>> lapsed_;          ///< The leases whose holders have not answered for them.
  std::map<std::string, UserReport::Device> reports_;  ///< From their holders, by lease.
  std::set<std::string, std::less<>> verified_;
  std::map<std::string, UserReport::Device> finished_;  ///< The ids of those that an earlier save had, with any report.
  Subscriptions maybe_strays_;                          ///< Holds that may be in no record.
  std::optional<Answer> answer_;                        ///< From a holder.
  std::unique_ptr<Attempt> attempt_;
};

}  // namespace ramen::shared
