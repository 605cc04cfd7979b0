#pragma once

#include "interest.hpp"

namespace ramen::test::simulation::cluster {

/// What all clients of a history share.
struct Scene {
  Timeline& timeline;
  Gateways& gateways;
  const Backend& backend;
  const Limits& limits;
  const std::deque<DataLoss>& losses;
};

/// A message or a gap, as a gateway has written it.
struct Written {
  Seq seq = 0;
  const Posted* message = nullptr;  ///< Null for a gap.
  Gap gap = Gap::none;
  MessageId id;
  Moment at = 0;
};

/// All that has been written on one connection.
struct Stream {
  Moment asked_at = 0;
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
  bool is_due(const Posted& message) const;
  bool may_come_twice(const Posted& message) const;
  bool is_lost_since(Moment moment) const;
  void check_number(const Stream& stream, const Written& written);
  void check_gap(Gap gap) const;
  void check_repeat(const Stream& stream, const Written& written);
  void check_order(const Stream& stream, const Posted& message) const;
  void check_not_replaced(const Stream& stream, const Posted& message) const;

  const Scene& scene_;
  const Faults& faults_;
  std::map<std::pair<std::string, Seq>, Written> numbers_;  ///< By epoch and number.
  std::map<std::size_t, MessageId> ids_;
  std::set<std::size_t> handled_;
  std::set<std::size_t> receipts_;
  Moment epoch_known_at_ = not_yet;
  Moment gap_at_ = 0;  ///< When the last one that was handled was written.
};

}  // namespace ramen::test::simulation::cluster
