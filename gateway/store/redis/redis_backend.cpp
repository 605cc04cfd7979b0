#include "gateway/store/redis/redis_backend.hpp"

#include <set>

#include "gateway/base/clock.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/store/redis/census.hpp"
#include "gateway/store/redis/chat.hpp"
#include "gateway/store/redis/client_share.hpp"
#include "gateway/store/redis/health.hpp"
#include "gateway/store/redis/presence.hpp"
#include "gateway/store/redis/roll_call.hpp"
#include "gateway/store/redis/status_board.hpp"

namespace ramen {
namespace {

/// What all loops share.
struct RedisCommon {
  RedisCommon(const Settings& given, Revocations& known)
      : settings(given),
        revocations(known),
        server(parse_redis_url(settings.store, settings)),
        layout(settings.redis_prefix, server.database),
        findings(settings.threads) {
    server.library = layout.library();
    server.is_store = true;
    revocations.expect_checks();
  }

  const Settings& settings;
  Revocations& revocations;
  redis::Server server;
  RedisLayout layout;
  RedisFindings findings;
  RedisWrites writes;
  Quotas quotas;
};

/// Stands for a connection that was refused.
class NoFeed final : public Feed {
 public:
  std::optional<Delivery> take(Time /*now*/) override { return std::nullopt; }
  void set_round_trip(Duration /*time*/) override {}
  void close(CloseReason /*reason*/) override { attachment.cancel(); }

  Lifetime attachment;
};

class RedisStore final : public Store {
 public:
  RedisStore(RedisCommon& common, std::size_t index, Loop& loop, RoomListener& rooms)
      : index_(index),
        revocations_(common.revocations),
        context_(common.settings, common.layout, common.server, loop),
        memory_(context_.client, common.writes, index == 0),
        storage_(context_, memory_),
        store_(common.settings.limits, common.quotas, common.revocations,
               {{index, common.settings.threads, true, random_seed(), true},
                common.settings.redis_lease,
                common.settings.redis_wait_all},
               storage_, {time_now, instant_now, [&loop](auto task) { loop.post(std::move(task)); }}),
        chat_(context_, memory_, storage_, store_, rooms),
        presence_(context_, storage_),
        census_(context_, memory_, store_),
        roll_call_(context_, storage_.witness()),
        health_(context_, storage_, common.findings, index),
        status_board_(context_, health_),
        stop_timer_(loop),
        leave_timer_(loop) {}

  void publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done) override {
    constexpr auto origin = shared::LogPublisher::Origin::request;
    if (refuses(done)) return;
    if (publications.empty() || publications.front().client.empty())
      return store_.publish(std::move(publications), origin, std::move(done));
    charge_client(context_, memory_, publications,
                  [this, publications, done = std::move(done)](const Result<Nothing>& charged) {
                    charged ? store_.publish(publications, origin, done) : done(charged.error());
                  });
  }

  void broadcast(std::vector<Publication> publications, Done<Nothing> done) override {
    if (!refuses(done)) store_.broadcast(publications, std::move(done));
  }

  void read_retained(const RetainedQuery& query, Done<Retained> done) override {
    if (!refuses(done)) store_.read_retained(query, std::move(done));
  }

  SharedPresence* shared_presence() override { return &presence_; }
  StatusBoard* status_board() override { return &status_board_; }

  std::unique_ptr<Feed> connect(const ConnectRequest& request, Receiver& receiver, Done<Opened> opened) override {
    if (!health_.format_error()) return store_.connect(request, receiver, std::move(opened));
    auto feed = std::make_unique<NoFeed>();
    context_.refuse<Opened>(feed->attachment.guard(std::move(opened)), *health_.format_error());
    return feed;
  }

  void ack(const Ack& ack, Done<std::size_t> done) override {
    if (!refuses(done)) store_.ack(ack, std::move(done));
  }

  void change_topics(const TopicChange& change, Done<DeviceTopics> done) override {
    if (!refuses(done)) store_.change_topics(change, std::move(done));
  }

  void change_grants(const GrantChange& change, Done<TopicSet> done) override {
    if (!refuses(done)) store_.change_grants(change, std::move(done));
  }

  void erase(const std::string& user, Done<Nothing> done) override {
    if (refuses(done)) return;
    store_.erase(user, [this, user, done = std::move(done)](const Result<Nothing>& erased) {
      erased ? chat_.marks().erase(user, done) : done(erased);
    });
  }

  void read_fates(const FateQuery& query, Done<Fates> done) override {
    if (!refuses(done)) store_.read_fates(query, std::move(done));
  }

  void find_pending(const MessageId& id, Done<RecipientSearch> done) override {
    store_.context().answer_soon(std::move(done), RecipientSearch{id});
  }

  void find_recorded(RecipientSearch found, Done<RecipientSearch> done) override {
    if (!refuses(done)) store_.find_recipients(found.id, std::move(done));
  }

  bool knows_all_messages() const override { return true; }

  void keep_revocation(const Revocation& revocation, Done<Nothing> done) override {
    if (!refuses(done)) store_.revocations().append({&revocation, 1}, std::move(done));
  }

  void report(const std::string& user, const std::string& device_id, Done<UserReport> done) override {
    if (!refuses(done)) store_.report(user, device_id, std::move(done));
  }

  void forget(const std::string& user, const std::string& device_id, Done<bool> done) override {
    if (!refuses(done)) store_.forget(user, device_id, std::move(done));
  }

  void post(ChatPost post, Done<ChatMessage> done) override {
    if (!refuses(done)) chat_.post(std::move(post), std::move(done));
  }

  void history(HistoryQuery query, Done<HistoryPage> done) override {
    if (!refuses(done)) chat_.history(query, std::move(done));
  }

  void watch_room(const std::string& room, bool watched) override { chat_.watch(room, watched); }

  void delete_chat(ChatDeletion deletion, Done<bool> done) override {
    if (!refuses(done)) chat_.erase(deletion, std::move(done));
  }

  void mark_read(ReadMark mark, Done<std::size_t> done) override {
    if (!refuses(done)) chat_.marks().mark_read(mark, std::move(done));
  }

  void list_rooms(RoomsQuery query, Done<std::vector<RoomSummary>> done) override {
    if (!refuses(done)) chat_.marks().list_rooms(query, std::move(done));
  }

  void tell_room(const RoomEvent& event) override { chat_.tell(event); }

  void claim_lease(const std::string& lease, Done<bool> done) override {
    if (refuses(done)) return;
    leases_.insert(lease);
    const auto is_own = [this](redis::Reply holder) { return holder.text() == context_.loop_id; };
    context_.call("claim", context_.layout.key("leader", lease), std::chrono::seconds(4),
                  reading(std::move(done), is_own), context_.loop_id);
  }

  void tick() override {
    const Instant now = instant_now();
    storage_.channels().tick(now);
    memory_.tick(now);
    if (!is_stopping_) health_.tick(now);
    if (index_ == 0) health_.format_error() ? revocations_.finish_check(std::nullopt) : store_.revocations().check();
    if (health_.format_error()) return;
    store_.tick(index_ == 0 && !is_stopping_);
    storage_.flush_agendas();
    if (is_stopping_) return;
    chat_.tick(now);
    presence_.tick(now, index_ == 0);
    if (index_ != 0) return;
    if (census_claims_.is_due(now))
      claim_lease("census", [this](const Result<bool>& own) { takes_census_ = own && *own; });
    census_.tick(now, takes_census_);
    roll_call_.tick(now, takes_census_);
  }

  /// Waits a little for the devices to be saved, and for their events.
  void stop(std::function<void()> stopped) override {
    is_stopping_ = true;
    for (const auto& lease : leases_)
      context_.call("claim", context_.layout.key("leader", lease), {}, {}, context_.loop_id);
    const Instant deadline = instant_now() + std::chrono::seconds(5);
    wait_for([this] { return store_.is_idle() || health_.is_away(); }, deadline,
             [this, stopped = std::move(stopped)] {
               if (!health_.format_error()) {
                 store_.sweeper().end_lease();
                 leave(true);
               }
               storage_.flush_agendas();
               wait_for([this] { return !is_leaving_ && context_.client.is_idle(); },
                        instant_now() + std::chrono::seconds(1), stopped);
             });
  }

  TextMap<std::size_t> take_expired() override { return store_.take_expired(); }

  void add_stats(StoreStats& stats) override {
    store_.add_stats(stats);
    if (index_ != 0) return;
    stats.mailboxes.devices = census_.totals().devices;
    stats.mailboxes.pending = census_.totals().messages;
    stats.stored_bytes = memory_.used_bytes();
    stats.no_room =
        refusal_when_full([this](Priority priority, std::size_t bytes) { return memory_.refusal_of(priority, bytes); });
  }

 private:
  /// Nothing is read or written until the keys are known to be of this format.
  template <class T>
  bool refuses(Done<T>& done) {
    if (health_.format_error()) context_.refuse(std::move(done), *health_.format_error());
    return health_.format_error().has_value();
  }

  /// Its counts and its signature may be all that shows a loss, so they go only after a last check. The first try may
  /// fail only because a link is not yet due to dial again.
  void leave(bool may_retry) {
    is_leaving_ = true;
    storage_.check_run([this, may_retry](const Result<Nothing>& checked) {
      if (!checked && may_retry) return leave_timer_.start(std::chrono::milliseconds(150), [this] { leave(false); });
      is_leaving_ = false;
      if (!checked) return;
      storage_.witness().leave();
      roll_call_.leave();
    });
  }

  void wait_for(std::function<bool()> is_done, Instant deadline, std::function<void()> next) {
    stop_timer_.start(std::chrono::milliseconds(5),
                      [this, is_done = std::move(is_done), deadline, next = std::move(next)] {
                        is_done() || instant_now() >= deadline ? next() : wait_for(is_done, deadline, next);
                      });
  }

  std::size_t index_;
  Revocations& revocations_;
  RedisContext context_;
  RedisMemory memory_;
  RedisStorage storage_;
  shared::SharedStore store_;
  RedisChat chat_;
  RedisPresence presence_;
  RedisCensus census_;
  RedisRollCall roll_call_;
  RedisHealth health_;
  RedisStatusBoard status_board_;
  std::set<std::string> leases_;
  Interval census_claims_{std::chrono::seconds(1)};
  bool takes_census_ = false;
  Timer stop_timer_;
  Timer leave_timer_;
  bool is_stopping_ = false;
  bool is_leaving_ = false;
};

class RedisBackend final : public StoreBackend {
 public:
  RedisBackend(const Settings& settings, Revocations& revocations) : common_(settings, revocations) {}

  std::unique_ptr<Store> attach(std::size_t index, Loop& loop, RoomListener& rooms) override {
    return std::make_unique<RedisStore>(common_, index, loop, rooms);
  }

  std::optional<Error> health_error() const override {
    auto error = common_.findings.health_error();
    if (error || common_.revocations.has_been_checked()) return error;
    return Error(Cause::starting, "the revocations have yet to be read from Redis");
  }

  std::string identity() const override { return common_.findings.identity(); }
  bool close() override { return true; }

 private:
  RedisCommon common_;
};

}  // namespace

std::unique_ptr<StoreBackend> open_redis_backend(const Settings& settings, Revocations& revocations) {
  return std::make_unique<RedisBackend>(settings, revocations);
}

}  // namespace ramen
