#pragma once

#include "backend.hpp"

namespace ramen::test::simulation::cluster {

/// The store has gone back to how it was at `since`.
struct DataLoss {
  Moment since = 0;
  Moment at = 0;
  Moment repaired_at = not_yet;  ///< By every gateway.
};

/// What a client can know of its device's existence and topics, from its requests and their answers. A request takes
/// effect at some moment between the two, and requests may overlap.
class Interest {
 public:
  struct Change {
    enum class Kind : std::uint8_t { keep, add, remove, set, forget };

    Kind kind = Kind::keep;
    TopicSet topics;
    const Gateway* gateway = nullptr;
    Moment asked_at = 0;
    Moment ended_at = not_yet;       ///< It can take no effect after this.
    std::optional<TopicSet> answer;  ///< The topics that the device then had. None if it failed, or has no device.
  };

  Interest(Timeline& timeline, const std::deque<DataLoss>& losses) : timeline_(timeline), losses_(losses) {}

  Change& ask(const Gateway& gateway, Change::Kind kind, TopicSet topics);
  void end(Change& change, std::optional<TopicSet> answer);

  /// It has failed, or will get no answer. It may still take effect for a while.
  void give_up(Change& change);
  void on_killed(const Gateway& gateway);

  /// Whether some request may yet take effect.
  bool is_changing() const { return std::ranges::count(changes_, not_yet, &Change::ended_at) > 0; }

  /// Whether the device certainly existed, and subscribed to any `topic`, all the time between two moments.
  bool held(std::string_view topic, Moment from, Moment to) const;

  /// Whether it may ever have subscribed to it.
  bool may_have_held(std::string_view topic) const;

  /// Whether a change of its topics may have taken effect between two moments.
  bool may_have_switched(Moment from, Moment to) const;

  bool may_be_forgotten_after(Moment moment) const;

 private:
  bool is_lost(const Change& change, Moment by) const;

  Timeline& timeline_;
  const std::deque<DataLoss>& losses_;
  std::deque<Change> changes_;
};

}  // namespace ramen::test::simulation::cluster
