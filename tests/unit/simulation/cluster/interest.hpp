#pragma once

#include "scene.hpp"

namespace ramen::test::simulation::cluster {

/// A request for retained messages again.
struct AskedReplay {
  const Posted* after = nullptr;  ///< Null for all of them.
};

/// What a client can know of its device's existence and topics, from its requests and their answers. A request takes
/// effect at some moment between the two, and requests may overlap.
class Interest {
 public:
  struct Change {
    /// The last three are done to all the user's devices.
    enum class Kind : std::uint8_t { keep, add, remove, set, forget, grant, take_back, erase };

    bool forgets() const { return kind == Kind::forget || kind == Kind::erase; }
    bool gives(std::string_view topic) const {
      return kind != Kind::remove && kind != Kind::take_back && topics.covers(topic);
    }

    Kind kind = Kind::keep;
    TopicSet topics;
    const Gateway* gateway = nullptr;
    Moment asked_at = 0;
    Moment ended_at = not_yet;       ///< It can take no effect after this.
    std::optional<TopicSet> answer;  ///< The topics that the device then had. None if it failed, or has no device.
    Moment answered_at = not_yet;
    Time asked_time = {};
    Time answered_time = never;
    bool is_connect = false;
    std::optional<AskedReplay> replay = {};
    TopicSet grants = {};  ///< The answer to one that is done to the user.
  };

  Interest(Timeline& timeline, const std::deque<DataLoss>& losses) : timeline_(timeline), losses_(losses) {}

  /// With no `gateway`, it is repeated until it succeeds.
  Change& ask(const Gateway* gateway, Change::Kind kind, TopicSet topics);
  void end(Change& change, std::optional<TopicSet> answer);
  void end_for_user(Change& change, TopicSet grants);

  /// It has failed, or will get no answer. It may still take effect for a while.
  void give_up(Change& change);
  void on_killed(const Gateway& gateway);

  /// In the order in which they were asked for.
  const std::deque<Change>& changes() const { return changes_; }

  /// Whether some request may yet take effect.
  bool is_changing() const { return std::ranges::count(changes_, not_yet, &Change::ended_at) > 0; }

  /// Whether the device certainly existed, and subscribed to any `topic`, all the time between two moments.
  bool held(std::string_view topic, Moment from, Moment to) const;

  /// The same, leaving grants aside.
  bool holds_own(std::string_view topic, Moment from, Moment to) const;

  /// Whether it may ever have subscribed to it.
  bool may_have_held(std::string_view topic) const;

  /// Whether it may have a topic that was not taken back: as its own before `own`, or as a grant before `granted`.
  bool may_hold(std::string_view topic, Moment own, Moment granted) const;

  /// Whether a change of its topics may have taken effect between two moments.
  bool may_have_switched(Moment from, Moment to) const;

  bool may_be_forgotten_after(Moment moment) const;
  bool may_be_erased_after(Moment moment) const;
  bool may_be_taken_back_after(std::string_view topic, Moment moment) const;

  /// Whether the taking back of a grant has been answered within the last second.
  bool is_just_taken_back() const;

  /// The first erasure that was asked for after the message was accepted, and has been answered. Or null.
  const Change* erasure_of(const Posted& message) const;

  /// How many connects, and requests that may forget the device, may have taken effect since then.
  std::size_t requests_since(Moment moment) const;

  /// When it was first told that it is connected, by a request that came after any that may forget it.
  Moment first_connected_at() const;

  /// The device did not exist before this.
  Time first_asked_time() const { return first_asked_time_; }

 private:
  bool is_granted(std::string_view topic, Moment from, Moment to) const;
  bool is_lost(const Change& change, Moment by) const;

  Timeline& timeline_;
  const std::deque<DataLoss>& losses_;
  std::deque<Change> changes_;
  Time first_asked_time_ = never;
};

}  // namespace ramen::test::simulation::cluster
