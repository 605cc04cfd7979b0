#pragma once

#include "gateway/redis/channels.hpp"
#include "gateway/store/redis/memory.hpp"
#include "gateway/store/redis/witness.hpp"
#include "gateway/store/shared/storage.hpp"

namespace ramen {

Duration room_lifetime(const Settings& settings);

/// The format key outlasts all others.
Duration format_lifetime(const Settings& settings);

/// The call that makes or renews a hold on the log at `key`.
redis::Command hold_command(const RedisContext& context, const std::string& key, Duration lifetime,
                            std::string_view user, std::uint64_t token);

/// The call that adds names to the agenda at `key`, and puts none off.
redis::Command schedule_command(const RedisContext& context, const std::string& key, Duration lifetime,
                                const shared::DueNames& names);

/// One loop's shared storage on Redis. Each call is one Lua function, or one plain command.
class RedisStorage final : public shared::Storage {
 public:
  RedisStorage(RedisContext& context, RedisMemory& memory);

  /// For the channels of rooms, which share the connections of the logs'.
  void set_room_listener(redis::Channels::Listener listener) { room_listener_ = std::move(listener); }
  redis::Channels& channels() { return channels_; }
  RedisWitness& witness() { return witness_; }

  /// Sends this loop an empty letter, to see whether Redis's pub/sub works.
  void send_echo(Done<bool> done) { send(context_.loop_id, "", std::move(done)); }
  Instant last_letter() const { return last_letter_; }

  /// Sends what has gathered for the agendas. Call it at each tick.
  void flush_agendas();

  void set_listener(Listener& listener) override { listener_ = &listener; }
  void append(const shared::Append& append, Done<shared::Appended> done) override;
  void read(const shared::Read& read, Done<shared::Page> done) override;
  void save(const shared::DeviceSave& save, Done<shared::Saved> done) override;
  void save(const shared::LogSave& save, Done<shared::Saved> done) override;
  void drop(const std::string& log, std::span<const Position> positions, Done<Nothing> done) override;
  void announce(const std::string& log, std::string_view entries, Done<Nothing> done) override;
  void hold(const std::string& log, std::string_view user, std::uint64_t token, shared::Safety safety,
            Done<Position> done) override;
  void unhold(const std::string& log, std::string_view user, std::uint64_t token, Done<Nothing> done) override;
  void read_holds(const std::string& log, const std::string& cursor, Done<HoldPage> done) override;
  void claim_key(const std::string& scope, const std::string& value, bool replaces, shared::Safety safety,
                 Done<std::string> done) override;
  bool is_one_stream() const override { return context_.client.is_single_server(); }
  Position highest_position() const override { return context_.highest_position(); }
  void spread_clock(std::function<void()> done) override { witness_.spread_clock(std::move(done)); }
  void listen(const std::string& log, bool listens) override;
  void flush_notices(std::function<void()> done) override { channels_.flush(std::move(done)); }
  const std::string& loop_id() const override { return context_.loop_id; }
  void send(std::string_view loop, const std::string& letter, Done<bool> done) override;
  void schedule(const std::string& agenda, std::string_view name, Time due, Move move) override;
  void schedule_safely(const std::string& agenda, const shared::DueNames& names, shared::Safety safety,
                       Done<Nothing> done) override;
  void claim_due(const std::string& agenda, Done<std::vector<std::string>> done) override;
  void settle_claim(const std::string& agenda, std::string_view name, bool is_finished) override;
  void add_to_rings(const shared::Rings& rings, const shared::Rings::Additions& additions, Done<Nothing> done) override;
  void read_rings(const shared::Rings& rings, Done<std::vector<shared::Rings::Ring>> done) override;
  void erase_rings(const shared::Rings& rings, Done<Nothing> done) override;

  bool is_half_full() const override { return memory_.is_half_full(); }
  std::uint64_t run() const override { return witness_.run(); }
  void check_run(Done<Nothing> done) override { witness_.check(std::move(done)); }
  std::optional<Error> refusal_of(Priority priority, std::size_t bytes) override {
    return memory_.refusal_of(priority, bytes);
  }
  std::optional<Error> refusal_of_subscriptions(std::size_t bytes) override {
    return memory_.refusal_of_subscriptions(bytes);
  }

 private:
  /// Those that go in one call.
  struct Appends {
    redis::Command arguments;
    shared::Safety safety;
    bool may_pass_limit;
    std::vector<std::string> keys = {};
    std::vector<std::pair<std::size_t, Done<shared::Appended>>> waiters =
        {};  ///< Each with what it counts for in memory.
    std::size_t entries = 0;
  };

  void send_appends();
  Duration lifetime_of(std::string_view log) const;
  void write(const std::string& key, redis::Command command, shared::Safety safety, bool is_witnessed,
             redis::OnReply done);
  void read_devices(const std::string& key, shared::Page page, const Done<shared::Page>& done);
  void forget_keys(const std::string& key);
  void on_message(std::string_view channel, std::string_view text);
  void on_subscribed(std::string_view channel);
  void on_lost(std::string_view channel, const Error& error);

  RedisContext& context_;
  RedisMemory& memory_;
  RedisWitness witness_;
  redis::Channels channels_;
  Listener* listener_ = nullptr;
  redis::Channels::Listener room_listener_;
  const Duration log_lifetime_;
  std::map<std::string, shared::DueNames> unscheduled_;  ///< By agenda.
  std::shared_ptr<Appends> appends_;
  Instant last_letter_;
};

}  // namespace ramen
