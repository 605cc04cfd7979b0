#pragma once

#include <map>

#include "gateway/store/redis/storage.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// One loop's part of presence on Redis. It says who it has under a name that it keeps alive, and any gateway removes
/// the users of a name that has lapsed. Whenever it doubts what Redis has, it says all again under a new name.
class RedisPresence final : public SharedPresence {
 public:
  RedisPresence(RedisContext& context, RedisStorage& storage);

  void set_listener(Listener& listener) override { listener_ = &listener; }
  void set(const PresenceChange& change) override;
  void read(const PresenceQuery& query, Done<PresencePage> done) override;

  /// Nothing is written before the first. With `sweeps`, it also looks for names that have lapsed.
  void tick(Instant now, bool sweeps);

 private:
  void take_new_name();
  void renew();
  void send();
  void send(const std::string& topic, std::map<std::string, bool>& users);
  void on_written(const std::string& name, bool has_succeeded);
  void tell(const std::string& topic, redis::Reply changes);
  void sweep();
  void end_name(const std::string& name, const Done<Nothing>& done);
  void end_topic(const std::string& name, const std::string& topic, const Done<Nothing>& done);

  RedisContext& context_;
  RedisStorage& storage_;
  Listener* listener_ = nullptr;
  const Duration lease_;
  const Duration lifetime_;

  std::string name_;
  Instant named_at_;
  bool is_renewed_ = false;  ///< Its name has been on the agenda.
  bool has_doubts_ = false;
  std::uint64_t run_ = 0;
  TextMap<std::size_t> counts_;  ///< Of its users on each topic that is on its name's own agenda.
  std::map<std::string, std::map<std::string, bool>> unsent_;  ///< By topic and user.
  std::size_t calls_ = 0;
  bool has_started_ = false;
  bool is_send_posted_ = false;
  bool is_sweeping_ = false;
  Instant sweeps_from_ = Instant::max();
  Interval beats_{std::chrono::seconds(1)};
};

}  // namespace ramen
