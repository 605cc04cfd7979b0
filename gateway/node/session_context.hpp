#pragma once

#include <set>

#include "gateway/access/throttle.hpp"
#include "gateway/node/device_request.hpp"
#include "gateway/node/health.hpp"
#include "gateway/node/presence.hpp"
#include "gateway/node/publisher.hpp"
#include "gateway/node/traffic_stats.hpp"
#include "gateway/node/users.hpp"

namespace ramen {

class DeviceSession;
class Session;

/// What a device's session is opened with.
struct SessionRequest {
  ConnectRequest connect;
  Admission admission;
  std::optional<Error> refusal = {};  ///< If set, no device is attached: the client is told to come back later.
};

/// What one loop's sessions share.
class SessionContext {
 public:
  SessionContext(Loop& loop, const Settings& settings, const Health& health, Access& access, const Budget& budget,
                 Throttles& throttles, Store& store, Users& users, Publisher& publisher, const Presence& presence,
                 TrafficStats& stats)
      : loop_(loop),
        settings_(settings),
        health_(health),
        access_(access),
        budget_(budget),
        throttles_(throttles),
        store_(store),
        users_(users),
        publisher_(publisher),
        presence_(presence),
        stats_(stats) {}

  /// Reads and checks a device's request for a stream, on any transport. Throws `Error`.
  SessionRequest admit(const Request& request, const Admission& admission) const {
    ConnectRequest connect = read_connect_request(request, admission.principal, settings_.limits);
    for (std::size_t i = 0; connect.topics && i < connect.topics->list().size(); ++i)
      presence_.check_heard(connect.topics->list()[i]);
    for (const auto& topic : connect.added) presence_.check_heard(topic);
    check_connect_rate(admission, connect.key.user);
    return {std::move(connect), admission};
  }

  /// Throws a 429.
  void check_connect_rate(const Admission& admission, std::string_view user) const {
    throttles_.connect.check(admission, user);
  }

  /// Checks a new token for an open stream of `user`'s. In open mode it gives what anyone is.
  void verify_renewal(const std::string& token, const std::string& user, const Done<Principal>& done,
                      bool may_wait = true);

  /// For `POST /ramen/token`, whose credential is the new token. Gives when that expires. Throws `Error`.
  void renew(const DeviceKey& key, const Admission& admission, Done<Time> done);

  // As the listeners of `Revocations`.
  void on_revoked(const std::vector<std::uint64_t>& users);
  void on_revocations_checked(std::optional<Time> started_at) {
    ++revocation_checks_;
    revocations_checked_at_ = started_at.value_or(revocations_checked_at_);
  }

  /// Starts recording the connected devices, for rules with `every`. It costs memory for each connection.
  void keep_presences() { keeps_presences_ = true; }

  /// For each connected device, the data of its `$events/connected`.
  const std::unordered_map<const DeviceSession*, std::string>& presences() const { return presences_; }

 private:
  friend class Session;
  friend class DeviceSession;

  Loop& loop_;
  const Settings& settings_;
  const Health& health_;
  Access& access_;
  const Budget& budget_;
  Throttles& throttles_;
  Store& store_;
  Users& users_;
  Publisher& publisher_;
  const Presence& presence_;
  TrafficStats& stats_;
  std::set<std::pair<std::uint64_t, Session*>> by_user_;  ///< With their users' fingerprints.
  Time revocations_checked_at_ = never;  ///< As far as this loop's sessions have been held against them.
  std::uint32_t revocation_checks_ = 0;
  std::uint64_t revocation_changes_ = 0;  ///< That have reached this loop.
  bool keeps_presences_ = false;
  std::unordered_map<const DeviceSession*, std::string> presences_;
};

}  // namespace ramen
