#pragma once

#include <list>

#include "gateway/store/shared/announcer.hpp"
#include "gateway/store/shared/revocation_feed.hpp"
#include "gateway/store/shared/sweeper.hpp"
#include "gateway/store/shared/visit.hpp"

namespace ramen::shared {

/// One loop's part of a store that gateways share: all of a `Store` but chat and leaders' leases. `storage` must call
/// nothing back once this has been destroyed.
class SharedStore final : Storage::Listener {
 public:
  SharedStore(const Limits& limits, Quotas& quotas, Revocations& revocations, const Options& options, Storage& storage,
              Host host);

  void publish(std::vector<Publication> publications, LogPublisher::Origin origin, Done<std::vector<MessageId>> done);

  // As `Store`'s.
  void broadcast(const std::vector<Publication>& publications, Done<Nothing> done) {
    announcer_.broadcast(publications, std::move(done));
  }
  void read_retained(const RetainedQuery& query, Done<Retained> done);
  std::unique_ptr<Feed> connect(const ConnectRequest& request, Receiver& receiver, Done<Opened> opened);
  void ack(const Ack& ack, Done<std::size_t> done);
  void change_topics(const TopicChange& change, Done<DeviceTopics> done);
  void change_grants(const GrantChange& change, Done<TopicSet> done);
  void erase(const std::string& user, Done<Nothing> done);
  void read_fates(const FateQuery& query, Done<Fates> done);
  void find_recipients(const MessageId& id, Done<RecipientSearch> done);
  void report(const std::string& user, const std::string& device_id, Done<UserReport> done);
  void forget(const std::string& user, const std::string& device_id, Done<bool> done);
  TextMap<std::size_t> take_expired() { return context_.shard.take_expired(); }
  void add_stats(StoreStats& stats) const;

  /// At each `tick_interval`. With `sweeps`, this loop also takes a share of what is due.
  void tick(bool sweeps);

  /// Whether it has let go of all its devices, and stored their events.
  bool is_idle() const {
    return holder_.is_empty() && visits_.empty() && events_.is_empty() && context_.fates.is_idle() &&
           context_.recipients.is_idle();
  }

  Context& context() { return context_; }
  Sweeper& sweeper() { return sweeper_; }
  RevocationFeed& revocations() { return revocations_; }

 private:
  void visit(Request request, std::optional<Connecting> connecting, Done<Answer> done);

  void sweep(Request request, Done<Answer> done);
  void tell_followers(const GrantChange& change, const Answer& answer, const Done<Nothing>& done);
  void regrant_each(const GrantChange& change, std::vector<DeviceName> devices, const Done<Nothing>& done);
  void find_message(const FateQuery& query, const Done<Fates>& done);
  void read_topic_fates(const FateQuery& query, bool may_wait, const Done<Fates>& done);

  void on_letters_lost() override { holder_.on_letters_lost(); }
  void on_listening(const std::string& log) override { logs_.on_listening(log); }
  void on_deaf(const std::string& log, const Error& error) override { logs_.on_deaf(log, error); }
  void on_notice(const std::string& log, const Notice& notice) override {
    log == revocations_log ? revocations_.on_notice(notice) : logs_.on_notice(log, notice);
  }
  void on_announced(const std::string& log, std::string_view entries) override {
    announcer_.on_announced(log, entries);
  }
  void on_letter(std::string_view letter) override { messenger_.on_letter(letter); }
  void on_letters_missed() override { holder_.verify_all(); }
  void on_new_run() override { holder_.on_new_run(); }

  Context context_;
  LiveLogs logs_;
  LogPublisher publisher_;
  EventQueue events_;
  Messenger messenger_;
  Holder holder_;
  Sweeper sweeper_;
  RevocationFeed revocations_;
  Announcer announcer_{context_};
  std::list<std::optional<Visit>> visits_;
};

}  // namespace ramen::shared
