#pragma once

#include "gateway/store/shared/gain_reader.hpp"
#include "gateway/store/shared/holds.hpp"

namespace ramen::shared {

/// Takes a device from one set of topics to another. Destroying it lets go of the holds that it made and gave to none.
///
/// A message is appended to the logs of `a` and `a/b` at different moments, so a device that goes from one to the other
/// could get it from neither. It therefore takes what only the new log has. It also holds both for
/// `Context::switch_grace`, and a publisher that takes longer than that tries again where it found no hold.
class TopicSwitch {
 public:
  TopicSwitch(Context& context, LiveLogs& logs, std::string user)
      : context_(context), logs_(logs), user_(std::move(user)), gains_(context, logs) {}
  ~TopicSwitch();
  TopicSwitch(const TopicSwitch&) = delete;
  TopicSwitch& operator=(const TopicSwitch&) = delete;

  /// Holds, and listens to, what `changed` adds, and reads what it gains. Then settle the logs, and change the device's
  /// topics in the shard.
  void prepare(const TopicSet& before, const NewTopics& changed, Done<Nothing> done);

  /// Whether its logs are all being heard.
  bool is_live() const;

  /// Makes the device's subscriptions those that it has in the shard, and gives it what it gains.
  void finish(HeldDevice& held);

  /// After `finish`.
  bool has_added() const { return !given_.empty(); }

  /// The change was not saved after all.
  void undo() { added_ = std::move(given_); }

 private:
  void hold_overlapping(const Done<Nothing>& done);
  void hold_added(const Done<Nothing>& done);
  void open(const LiveLogs::Ref& log, bool reads_all, LiveLogs::CopyRef& copy, const Join& join);

  Context& context_;
  LiveLogs& logs_;
  std::string user_;
  Subscriptions added_;
  Subscriptions given_;
  std::vector<LiveLogs::CopyRef> added_copies_;
  std::vector<LiveLogs::Ref> dropped_;
  std::vector<LiveLogs::Ref> left_;  ///< The logs that it leaves for one that overlaps them.
  std::vector<LiveLogs::CopyRef> left_copies_;
  GainReader gains_;
  Lifetime lifetime_;
};

}  // namespace ramen::shared
