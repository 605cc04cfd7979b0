#pragma once

#include <array>
#include <bitset>
#include <set>

#include "notices.hpp"
#include "routing.hpp"

namespace ramen::test::simulation {

/// The oracle: one device's mailbox as one list, which gets its own copy of each message at once.
/// The gateway may drop less than such a mailbox would. So a copy that overflows is only marked, and stays until the
/// gateway shows that it has gone. The list is thus all that may be sent, and its unmarked part all that must be.
class EagerMailbox {
 public:
  /// What a check needs to know beyond the mailbox.
  struct Context {
    const Routing& routing;
    const Knowledge& knowledge;
  };

  /// What the gateway may say of one message here.
  struct Standing {
    Likelihood is_pending = Likelihood::no;
    Likelihood was_sent = Likelihood::no;
    bool has_had_it = false;
  };

  /// All that has happened to one message here.
  struct Past {
    std::bitset<fate_names.size()> endings;  ///< How it may have left, in any run.
    Moment sent_on = 0;  ///< The first connection that it was sent on, and that no crash has undone.
    bool was_sent = false;
    bool is_acked = false;  ///< Since the last crash, or before a clean stop.
    bool is_acked_for_good = false;
    bool is_sure = false;  ///< It has been here.
  };

  /// How many messages may be pending.
  struct Count {
    void check(std::size_t said, std::string_view name) const {
      require(least <= said && said <= most, "{} is said to have {} pending, not {} to {}", name, said, least, most);
    }

    std::size_t least = 0;
    std::size_t most = 0;
  };

  EagerMailbox(World& world, const Limits& limits, std::string_view user, std::string device);

  /// Takes in the device's changes that it has yet to see.
  void fill(const Routing::Device& device, const Routing& routing);

  /// After any ack that the connection brings. `is_reading` is what its receiver will always say.
  void open(Moment requested_at, bool is_reading);
  void close();

  /// The gateway may now find a reading client too slow.
  void tick();

  std::vector<Acked> ack(Seq seq, const Context& context);
  void void_numbers();
  void allow_gap(Gap reason) { causes_[static_cast<std::size_t>(reason)] = world_->moment(); }

  /// Nothing else may be sent until a gap has been. A crash cancels the debt unless it `is_safe`.
  void owe_reset(bool is_safe);

  /// What has left since the last clean stop may be back. `device` is as the crash has left it.
  void crash(const Routing::Device& device, const Routing& routing, Moment committed_until);
  void go_back();
  void stop_cleanly();

  /// Checks that the gateway may send this, under this number.
  Sent send(const Delivery& delivery, const Context& context);

  /// For when the gateway has no more to send. Checks that a client that reads on will have missed nothing untold.
  void check_drained(const Context& context);

  // For what an ack, a report or a look-up says.
  Count count(const Routing& routing) const;
  Standing standing(const Published& message, const Routing& routing) const;
  bool may_have_ended(const Published& message, Fate fate) const;
  bool holds(const Published& message) const { return find(message) != nullptr; }
  const Past& past(const Published& message) const;
  void check_list(const std::vector<std::size_t>& pending, const Routing& routing) const;

  Seq highest_sent() const { return highest_sent_; }

 private:
  struct Copy {
    /// Retained messages come late, and need not go ahead of what had been sent by then.
    bool may_follow(const Copy& other) const {
      return message->priority == other.message->priority &&
             (message->is_sent_before(*other.message) ? other.first_sent_at != 0 && other.first_sent_at < came_at
                                                      : message != other.message);
    }

    const Published* message;
    Moment came_at = 0;  ///< When it was accepted, or last gained.
    Moment due_at = 0;   ///< What the client was sent before this does not make up for it.
    Moment first_sent_at = 0;
    Seq seq = 0;               ///< 0 if it has none, or a void one.
    Moment overflowed_at = 0;  ///< When it first did not fit.
    bool is_sent = false;      ///< On the latest connection.
    bool was_sent = false;     ///< Since the last crash.
    bool may_be_gone = false;  ///< With no gap.
    bool may_be_new = false;   ///< A gain may have put an unsent one in its place.
  };

  /// A copy that has left. The message may have been gained again since.
  struct Gone {
    const Published* message;
    Moment at = 0;
  };

  /// What was known before a crash, while the changes are gone through again.
  struct Refill {
    std::vector<Gone> gone;
    std::vector<Copy> copies;
  };

  /// By reason, when there was last a cause for a gap; 0 if an acknowledged gap has answered for it.
  using Causes = std::array<Moment, gap_names.size()>;

  const Copy* find(const Published& message) const;
  Past& own_past(const Published& message);
  void add_copy(const Routing::Change& change);
  std::optional<Copy> make_copy(const Routing::Change& change) const;
  void gain(const Routing::Change& change, const Routing& routing);
  void gain_again(Copy& held, const Copy& gained, bool is_replay, const Routing& routing);
  void miss(const Routing::Change& change);
  void note_gone(const Published& message) { gone_.push_back({&message, world_->moment()}); }
  void withdraw(const Routing::Change& change, const Routing& routing);
  void add_notice(const Notices::Notice& notice);
  void remove_if(const std::function<bool(const Published&)>& is_chosen, Fate fate);
  void leave(const Copy& copy, std::optional<Fate> fate = {});
  void note(const char* what, const Published& message);
  void note_vanished();
  void overflow(Copy& copy);
  void push(Copy copy, Time time);
  void mark_overflow(Time time);
  void mark_overtaken_overflow(Time time);
  void mark_shared_overflow(const Published& newest);
  bool has_expired(const Copy& copy) const { return copy.message->expires_at <= world_->now; }
  bool may_be_dropped(const Copy& copy) const {
    return copy.overflowed_at != 0 && (!is_spared_ || copy.overflowed_at < spared_from_);
  }
  bool may_vanish(const Copy& copy, const Routing& routing) const;
  bool must_be_held(const Copy& copy, const Routing& routing) const;
  void note_causes(const Copy& copy);
  void send_gap(const Delivery& delivery);
  const Published& send_withdrawal(const Delivery& delivery, const Context& context);
  const Published& send_message(const Delivery& delivery, const Context& context);
  void number(Seq seq, Seq had, bool must_keep);
  void check_gap_told(const Context& context) const;
  void pass_over(const Copy* next, const Context& context);

  World* world_;
  const Limits* limits_;
  std::string device_;
  std::string name_;
  std::vector<Copy> copies_;  ///< In the order of sending.
  Notices notices_;
  std::vector<Past> pasts_;  ///< By index.
  std::size_t filled_ = 0;
  std::size_t filled_for_good_ = 0;  ///< At the last clean stop.
  bool may_be_online_ = false;       ///< As the store has it.
  Time unsure_until_;                ///< The gateway cannot know which of the messages until then it has sent.
  std::vector<Gone> gone_for_good_;  ///< Left before the last clean stop.
  std::vector<Gone> gone_;           ///< Left since.
  std::vector<Copy> removed_;        ///< Since then, by a change that a crash may undo.
  std::optional<Refill> refill_;

  /// Replaced for this device alone. They stay in a log that it reads, which does not know that their loss is not its
  /// own.
  std::set<const Published*> kept_for_others_;
  Causes causes_{};
  Causes answered_causes_{};  ///< Since the last clean stop.
  Moment reset_owed_at_ = 0;
  Moment safe_reset_owed_at_ = 0;
  Moment missed_at_ = 0;  ///< Of the last replay that is owed a gap.
  Seq highest_sent_ = 0;
  Sent gap_;  ///< The last that was sent, as it first went under its number.

  // Of the latest connection.
  Moment requested_at_ = 0;
  bool is_open_ = false;
  Seq last_sent_ = 0;
  Moment gap_sent_at_ = 0;
  bool is_spared_ = false;  ///< Its client is reading, so it loses nothing unsent that overflows after `spared_from_`.
  Moment spared_from_ = 0;
  unsigned ticks_ = 0;  ///< Those before which time had passed.
  Time ticked_at_;
};

}  // namespace ramen::test::simulation
