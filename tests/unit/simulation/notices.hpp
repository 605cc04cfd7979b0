#pragma once

#include <functional>

#include "knowledge.hpp"

namespace ramen::test::simulation {

/// The oracle's `withdrawn` events for one device, until they are acknowledged.
class Notices {
 public:
  struct Notice {
    const Published* message;
    Moment at = 0;           ///< Of the withdrawal.
    bool is_owed = false;    ///< Otherwise it is only allowed.
    bool may_lapse = false;  ///< With its message's TTL.
    bool may_be_gap = false;
    Seq seq = 0;            ///< 0 if it has none, or a void one.
    bool is_sent = false;   ///< On the latest connection.
    bool was_sent = false;  ///< Since the last crash, which settles any doubt.
  };

  explicit Notices(std::size_t most) : most_(most) {}

  /// A message has one at most.
  void add(const Notice& notice);
  Notice* find(std::size_t index);

  /// Whether some may have become a gap.
  bool are_too_many() const { return notices_.size() > most_; }

  void open();
  void void_numbers();
  void void_numbers_below(Seq seq);
  void ack(Seq seq, const Knowledge& knowledge, std::string_view name);

  /// Checks that none is owed that has yet to be sent. `covers` says whether a gap makes up for what happened then.
  void pass_over(Time now, const std::function<bool(Moment)>& covers, std::string_view name);

  /// Those acknowledged since the last clean stop may be back. `revise` gives false for one whose cause is undone.
  void crash(const std::function<bool(Notice&)>& revise);
  void stop_cleanly() { gone_.clear(); }

 private:
  std::size_t most_;
  std::vector<Notice> notices_;
  std::vector<Notice> gone_;
};

}  // namespace ramen::test::simulation
