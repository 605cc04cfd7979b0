#pragma once

#include <memory>
#include <set>

#include "gateway/store/shared/event_queue.hpp"
#include "gateway/store/shared/messenger.hpp"
#include "gateway/store/shared/topic_switch.hpp"

namespace ramen::shared {

/// One loop's connected devices. It has a lease on each, under which it saves the device, and does what others ask.
class Holder {
 public:
  /// `tidy` is for a user whose log only a replay can trim.
  Holder(Context& context, LiveLogs& logs, EventQueue& events, std::function<void(const std::string& user)> tidy);

  std::string new_lease();

  /// How far the notices of losses have been delivered.
  const LiveLogs::Ref& losses() const { return losses_; }

  // In the user's turn.

  /// Before the save that takes a lease: should this loop die, others will find the user.
  void announce(const std::string& user);

  /// Takes that back, unless it has a device of the user's.
  void unannounce(const std::string& user);
  void keep(std::unique_ptr<HeldDevice> held);

  /// The user's log has a new summary.
  void on_tidied(const std::string& user, Position as_of);

  /// Of those that are connected.
  HeldDevice* find(const DeviceKey& key) const;
  bool has(const std::string& user, std::string_view lease) const { return find(user, lease) != nullptr; }

  /// The leases that it has on the user's devices, and that none of `stored` has.
  std::vector<std::string> lost_leases(const std::string& user, const std::vector<StoredDevice>& stored) const;

  void serve(const Request& request, Done<Answer> done);

  void disconnect(HeldDevice& held, CloseReason reason);
  void request_save(HeldDevice& held);
  void request_payloads();

  void on_entries(const std::string& log, std::span<const std::shared_ptr<const Message>> entries);
  void on_missed(const std::string& log, const UserState& saved);
  void on_reborn(const std::string& log, Position born);
  void on_new_run();

  /// While it hears no letters, a grant may be taken back from one of its devices. Those that have any then wait.
  void on_letters_lost();

  /// Saves each soon, which shows whether it is still held.
  void verify_all();

  bool is_empty() const { return by_user_.empty(); }

  void tick();

 private:
  using Work = std::function<void(HeldDevice&, const Done<Answer>&)>;

  HeldDevice* find(const std::string& user, std::string_view lease) const;
  static HeldDevice* find(const Device& device);
  void in_turn(const std::string& user, const std::string& lease, Work work, Done<Answer> done);
  void change_topics(HeldDevice& held, const Request& request, const Done<Answer>& done);
  void switch_topics(HeldDevice& held, const TopicChange& change, const NewTopics& after, const Done<Answer>& done);
  Done<Answer> pause_for(const Request& request, Done<Answer> done);
  void doubt_all();
  std::vector<Device*> leavers_of(const std::string& log) const;
  void start_repair(HeldDevice& held);
  void remove(HeldDevice& held, CloseReason reason);
  void renew_some(Time now);
  void read_payloads();

  // holder_saving.cpp
  void maintain(HeldDevice& held, const Done<Answer>& done);
  void save_when_heard(HeldDevice& held, const std::string& topic, const Done<Answer>& done);
  void renew(HeldDevice& held, const Done<Answer>& done);
  void save(HeldDevice& held, Safety safety, const Done<Answer>& done, bool is_all_asked = false);
  void on_saved(HeldDevice& held, Seq last_seq, Safety safety);
  void trim(HeldDevice& held, Untrimmed::Trash trash, const Saved& saved);
  void on_refused(HeldDevice& held, Saved::Outcome outcome, const Done<Answer>& done);
  void give_up(HeldDevice& held, CloseReason reason);
  void reclaim(HeldDevice& held, std::uint64_t run, const Done<Answer>& done);

  Context& context_;
  LiveLogs& logs_;
  EventQueue& events_;
  std::function<void(const std::string&)> tidy_;
  LiveLogs::Ref losses_;
  TextMap<std::vector<std::unique_ptr<HeldDevice>>> by_user_;
  std::map<std::string, std::unique_ptr<TopicSwitch>> switches_;  ///< By user.
  std::uint64_t last_lease_ = 0;
  std::vector<std::pair<std::string, bool>> unsaved_;  ///< Users, and whether to save even their unchanged devices.
  std::vector<std::string> failed_;
  std::size_t saves_under_way_ = 0;
  Interval checkpoints_{std::chrono::seconds(1)};
  Interval renewals_{std::chrono::minutes(1)};
  bool are_payloads_requested_ = false;
  bool are_letters_lost_ = false;
};

}  // namespace ramen::shared
