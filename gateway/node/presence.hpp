#pragma once

#include <set>

#include "core/device.hpp"
#include "gateway/config/settings.hpp"
#include "gateway/node/per_loop.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// One loop's way to who is where. Each topic's users on this gateway are counted on one loop. With a shared store,
/// that tells the store, which has all gateways' together.
class Presence final : SharedPresence::Listener {
 public:
  Presence(Loop& loop, const Settings& settings, Store& store, const PerLoop<Presence>& all);

  /// Throws a 400 for a topic where it is not kept.
  void check_kept(std::string_view topic) const;

  /// The same for a subscription to `$presence/…`, which would silently get nothing. A relay may hear its upstream's.
  void check_heard(std::string_view topic) const;

  void read(const PresenceQuery& query, Done<PresencePage> done);
  void tick();

 private:
  friend class Attendance;

  void count(const PresenceChange& connection);
  void on_changed_here(const PresenceChange& change);
  void on_presence_changed(const PresenceChange& change) override;
  void on_presence_lost() override;

  Loop& loop_;
  const Settings& settings_;
  Store& store_;
  SharedPresence* shared_;
  const PerLoop<Presence>& all_;
  PresenceBook book_;
};

/// The topics on which one connection counts. Call `end` before it goes.
class Attendance {
 public:
  /// Those where presence is not kept are passed over.
  void set(const Presence& presence, const std::string& user, const std::vector<std::string>& topics);
  void end(const Presence& presence);

 private:
  struct Places {
    std::string user;
    std::set<std::string> topics;
  };

  std::unique_ptr<Places> places_;  ///< Most connections have none.
};

}  // namespace ramen
