#pragma once

#include "gains.hpp"

namespace ramen::test::simulation::cluster {

/// A message, a gap or a withdrawal, as a gateway has written it.
struct Written {
  Seq seq = 0;
  const Posted* message = nullptr;
  Gap gap = Gap::none;
  MessageId id;
  Moment at = 0;
  const Posted* withdrawn = nullptr;
};

/// All that has been written on one connection.
struct Stream {
  Moment asked_at = 0;
  Moment changed_at = 0;  ///< When its gateway last carried out a change of its topics.
  std::string epoch;
  std::vector<Written> written;
};

/// Checks what the protocol promises one device.
class Promises {
 public:
  Promises(const Scene& scene, DeviceKey device);

  /// Before it is added to `stream`. One that the client has left is held only to its numbers.
  void check_written(const Stream& stream, const Written& written, bool is_left);
  void on_epoch_learned();
  void on_handled(const Written& written);
  void on_receipt(const Posted& message, Fate fate);

  // For each thing that an ack covers. The second only if the store has not voided its number.
  void on_ack_asked(const Written& written);
  void on_ack_answered(const Written& written, bool is_connect);

  /// Whether the device was certainly there for it.
  bool is_due(const Posted& message) const;
  bool was_written(const Posted& message) const { return written_.contains(message.index); }

  /// Whether it may have ended in its log, and not yet in the mailbox, before its payload was read.
  bool may_lack_payload(const Posted& message) const;

  /// Whether the client has the message, or has no claim to it any more.
  bool is_settled(const Posted& message) const;

  /// Once the client has been connected at rest.
  void check_arrivals() const;

  /// Once all messages have ended.
  void check_receipts() const;

  const DeviceKey key;
  const std::string name;
  Interest interest;

 private:
  /// An ack that certainly took a message out of the mailbox.
  struct SureAck {
    Moment written_at = 0;
    Moment answered_at = 0;
  };

  bool may_have_dropped(const Posted& message) const;
  bool may_come_twice(const Posted& message) const;
  bool may_be_missed_in_switch(const Posted& message) const;
  void check_number(const Stream& stream, const Written& written);
  void check_gap(Gap gap) const;
  void check_repeat(const Stream& stream, const Written& written);
  void check_order(const Stream& stream, const Posted& message) const;
  void check_not_replaced(const Stream& stream, const Posted& message) const;

  // promises_of_user.cpp
  void check_withdrawal(const Written& written) const;
  void check_not_withdrawn(const Stream& stream, const Written& written) const;
  void check_not_taken_back(const Stream& stream, const Written& written) const;
  void check_not_done(const Posted& message) const;
  bool is_kept_for_it(const Posted& message) const;
  bool may_have_left_untold(const Posted& message) const;
  void check_withdrawals() const;

  // promises_of_retained.cpp
  bool may_be_gained_after(const Stream& stream, const Written& earlier, const Posted& message) const;
  void on_retained_acked(const Written& written, bool is_connect);
  void check_origin(const Stream& stream, const Posted& message) const;
  bool may_be_replayed_past(const Written& earlier, const Posted& message) const;
  void check_retained_order(const Stream& stream, const Posted& message) const;
  void check_gained_withdrawal(const Posted& message) const;
  void check_gained(const Posted& message) const;

  const Scene& scene_;
  const Faults& faults_;
  Gains gains_{scene_, interest};
  std::map<std::pair<std::string, Seq>, Written> numbers_;  ///< By epoch and number.
  std::map<std::size_t, MessageId> ids_;
  std::map<std::size_t, Moment> written_;  ///< Each with the first time.
  std::map<std::size_t, Moment> handled_;  ///< Each with when it was first written.
  std::map<std::size_t, Moment> last_handled_;
  std::map<std::size_t, SureAck> acked_;          ///< The last of each retained message.
  std::map<Moment, Moment> ack_asked_at_;         ///< By when what it covers was written.
  std::map<std::size_t, Moment> told_withdrawn_;  ///< Each with the last time.
  std::set<std::size_t> receipts_;
  Moment epoch_known_at_ = not_yet;
  Moment gap_at_ = 0;  ///< When the last one that was handled was written.
};

}  // namespace ramen::test::simulation::cluster
