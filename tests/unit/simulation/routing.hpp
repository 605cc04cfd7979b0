#pragma once

#include <map>
#include <variant>

#include "core/topic.hpp"
#include "published.hpp"

namespace ramen::test::simulation {

/// Which devices one user has, and which of them each accepted message is for. It knows nothing of mailboxes or logs.
class Routing {
 public:
  /// What changes a device. All but `forget` make it known.
  struct Request {
    enum class Kind : std::uint8_t { connect, change_topics, forget };

    Kind kind = Kind::connect;
    Moment at = 0;
    Time time;
    std::string device;
    TopicSet topics = {};    ///< From now on.
    Seq counts_on_from = 0;  ///< A number that it presented and was never given.
    bool begins_era = false;
  };

  struct Copy {
    const Published* message;
    bool waited = false;       ///< For a device to connect.
    bool overflowed = false;   ///< While it waited.
    bool may_be_gone = false;  ///< It was replaced, while it waited, for another device that could have taken it.
  };

  struct Device {
    TopicSet topics;
    Moment known_at = 0;
    Moment changed_at = 0;  ///< When it became known, or its topics last changed.
    Moment era = 0;         ///< Changes just when its epoch must.
    Seq counts_on_from = 0;
    bool has_connected = false;
    std::vector<Copy> copies;  ///< In the order in which they reached it.
  };

  Routing(std::string user, const Limits& limits) : user_(std::move(user)), limits_(&limits) {}

  void add(const Published& message);
  void add(const Request& request);

  /// Makes it as if no request had come after `moment`, which is what a crash does to those not yet committed.
  void undo_requests_after(Moment moment);

  /// Begins a new era for every device.
  void go_back(Moment at);

  const std::map<std::string, Device>& devices() const { return devices_; }
  const Device* find(const std::string& device) const;

  /// Whether a later message has replaced it on its topic, or, for a message to the user, for that device.
  bool is_replaced(const Published& message, std::string_view device) const;

  /// Whether a message that may have been dropped while it waited could still be alive.
  bool has_waiting_overflowed(Time now) const { return now < waiting_overflowed_until_; }

 private:
  void bound_waiting(const Published& message);
  void claim(const Request& request, Device& device);

  std::string user_;
  const Limits* limits_;
  std::vector<std::variant<const Published*, Request, Moment>> history_;  ///< A moment is one of going back.
  std::map<std::string, Device> devices_;
  std::vector<const Published*> addressed_;  ///< To the user, and not replaced under the same address.
  std::vector<Copy> waiting_;
  Time waiting_overflowed_until_;
};

}  // namespace ramen::test::simulation
