#pragma once

#include <map>
#include <memory>
#include <variant>

#include "retained_model.hpp"
#include "topics.hpp"

namespace ramen::test::simulation {

/// Which devices one user has, and which of them each accepted message is for. It knows nothing of mailboxes or logs.
class Routing {
 public:
  /// What happens to a device's mailbox from outside.
  struct Change {
    enum class Kind : std::uint8_t {
      add,
      withdraw,
      may_withdraw,  ///< Another device has acknowledged it, though perhaps only after losing it.
      acked,         ///< By this device, and stored.
      take_back,     ///< All on just `topic`.
      gain,          ///< Of a retained message.
      may_miss,      ///< A gain is a cause for `gap`.
      miss,          ///< It is owed that gap.
    };

    Kind kind = Kind::add;
    const Published* message = nullptr;
    Moment at = 0;  ///< Of a withdrawal or a gain.
    std::string_view topic = {};
    bool waited = false;       ///< For a device to connect.
    bool was_kept = false;     ///< For a device that was new.
    bool overflowed = false;   ///< While it waited, or as it was gained.
    bool may_be_gone = false;  ///< It may have ended before it reached this device.
    bool is_replay = false;
    Gap gap = Gap::none;
    Time time = {};  ///< Of a gain.
  };

  /// What the gateway saves at once. Only the first two make a device known.
  struct Request {
    enum class Kind : std::uint8_t { connect, change_topics, forget, ack, grant, ungrant, erase };

    Kind kind = Kind::connect;
    Moment at = 0;
    Time time;
    std::string device = {};
    TopicSet topics = {};    ///< Its own from now on, as far as its token lets it have them.
    Token token = {};        ///< One that it shows.
    std::string topic = {};  ///< Of a grant.
    Seq counts_on_from = 0;  ///< A number that it presented and was never given.
    bool begins_era = false;
    std::vector<Change> kept = {};  ///< What it gets for being new.
    Acked acked = {};               ///< With `once` or a fallback.
    std::optional<Replay> replay = {};
    TopicSet replayed = {};                              ///< If it names none, all of the device's.
    std::shared_ptr<const RetainedModel> retained = {};  ///< As it was then.
  };

  struct Device {
    TopicSet own;
    TopicSet topics;  ///< With the grants.
    Moment known_at = 0;
    Moment changed_at = 0;    ///< When it became known, or last changed its topics or gained a message.
    Moment regranted_at = 0;  ///< When they last changed by a grant, or its taking back.
    Moment era = 0;           ///< Changes just when its epoch must.
    Seq counts_on_from = 0;
    bool has_connected = false;
    std::vector<Change> changes;  ///< In the order in which they reached it.
  };

  /// A message to the user, and what has become of it for all devices.
  struct Mail {
    const Published* message;
    bool has_ended = false;       ///< By a stored ack, a withdrawal, a replacement for all, or erasing.
    bool may_have_ended = false;  ///< It may have overflowed from its log.
    Time settled_at = never;      ///< When its fallback lost its cause, other than by a replacement.
    Time replaced_at = never;
    bool may_be_settled = false;
    Moment acked_at = 0;
  };

  Routing(std::string user, const Limits& limits) : user_(std::move(user)), limits_(&limits) {}

  void add(const Published& message);
  void add(const Recall& recall);
  void add(const Request& request);

  /// Makes it as if no request had come after `moment`, which is what a crash does to those not yet committed.
  void undo_requests_after(Moment moment);

  /// Begins a new era for every device.
  void go_back(Moment at);

  const std::map<std::string, Device>& devices() const { return devices_; }
  const Device* find(const std::string& device) const;
  const std::vector<Mail>& mail() const { return mail_; }
  const TopicSet& grants() const { return grants_; }

  bool is_accepted(const Published& message) const;
  bool is_recalled(const Published& message) const;
  bool is_waiting(const Published& message) const;

  /// Whether a later message has replaced it on its topic, or, for a message to the user, for that device.
  bool is_replaced(const Published& message, std::string_view device) const;

  /// Whether a message that may have been dropped while it waited could still be alive.
  bool has_waiting_overflowed(Time now) const { return now < waiting_overflowed_until_; }

  /// Whether any that was kept for the user may have been dropped.
  bool has_overflowed() const { return has_overflowed_; }

 private:
  Mail* find_mail(const Published& message);
  void note_replaced(const Published& newer);
  void bound_waiting(const Published& message);
  void end(Mail& mail, Time time, Time Mail::* cause = &Mail::settled_at);
  void change_device(const Request& request);
  void claim(const Request& request, Device& device);
  void acknowledge(const Request& request);
  void change_grants(const Request& request);
  void erase_all(Time time);
  void set_topics(Device& device, const HeldTopics& held, const Request& request) const;
  void gain(Device& device, const TopicSet& before, const Request& request) const;
  void gain(Device& device, const RetainedModel& retained, const RetainedModel::Claim& claim) const;

  std::string user_;
  const Limits* limits_;
  std::vector<std::variant<const Published*, Recall, Request, Moment>> history_;  ///< A moment is one of going back.
  std::map<std::string, Device> devices_;
  TopicSet grants_;
  std::vector<Mail> mail_;
  std::vector<const Published*> addressed_;  ///< To the user, and not replaced under the same address.
  std::vector<Change> waiting_;
  Time waiting_overflowed_until_;
  bool has_overflowed_ = false;
};

}  // namespace ramen::test::simulation
