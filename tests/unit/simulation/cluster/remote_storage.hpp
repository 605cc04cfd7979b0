#pragma once

#include "line.hpp"

namespace ramen::test::simulation::cluster {

/// Stands in for `RedisStorage`: one gateway's calls to the primaries, over links that delay and fail.
class RemoteStorage final : public shared::Storage {
 public:
  RemoteStorage(Timeline& timeline, Process& process, Redis& redis, std::string loop);

  Line& line(std::size_t primary) { return peers_[primary].line; }

  /// How many it listens to.
  std::size_t channels() const;

  /// Until then, some calls fail.
  Time fails_until;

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
  bool is_one_stream() const override { return peers_.size() == 1; }
  Position highest_position() const override { return highest_; }
  void spread_clock(std::function<void()> done) override;
  void listen(const std::string& log, bool listens) override;
  void flush_notices(std::function<void()> done) override;
  const std::string& loop_id() const override { return loop_; }
  void send(std::string_view loop, const std::string& letter, Done<bool> done) override;
  void schedule(const std::string& agenda, std::string_view name, Time due, Move move) override;
  void schedule_safely(const std::string& agenda, const shared::DueNames& names, shared::Safety safety,
                       Done<Nothing> done) override;
  void claim_due(const std::string& agenda, Done<std::vector<std::string>> done) override;
  void settle_claim(const std::string& agenda, std::string_view name, bool is_finished) override;
  void add_to_rings(const shared::Rings& rings, const shared::Rings::Additions& additions, Done<Nothing> done) override;
  void read_rings(const shared::Rings& rings, Done<std::vector<shared::Rings::Ring>> done) override;
  void erase_rings(const shared::Rings& rings, Done<Nothing> done) override;
  std::uint64_t run() const override { return run_; }
  void check_run(Done<Nothing> done) override;
  std::optional<Error> refusal_of(Priority /*priority*/, std::size_t /*bytes*/) override { return std::nullopt; }
  std::optional<Error> refusal_of_subscriptions(std::size_t /*bytes*/) override { return std::nullopt; }
  bool is_half_full() const override { return false; }

 private:
  /// Calls that wait for a replica have a connection of their own.
  struct Peer {
    Line line;
    std::array<Link, 2> up;
    std::array<Link, 2> down;
    std::uint64_t incarnation = 0;  ///< That it is connected to.
  };

  /// Runs on the primary, and gives what then runs on the gateway.
  using Work = std::function<Task(Primary&, const Stamp&)>;

  void call(std::size_t index, shared::Safety safety, Work work, Task on_failure);

  /// For `work` that gives the answer itself.
  template <class T, class Function>
  void ask(std::string_view key, shared::Safety safety, Done<T> done, Function work);

  void read_run(const std::vector<std::uint64_t>& losses, const Done<Nothing>& done);
  void on_subscribed(const std::string& channel);
  void on_lost(const std::string& channel);
  void on_message(const std::string& channel, const Broadcast& broadcast);
  void saw_position(Position position) { highest_ = std::max(highest_, position); }

  Timeline& timeline_;
  Process& process_;
  Redis& redis_;
  std::string loop_;
  std::deque<Peer> peers_;
  std::vector<std::pair<Work, Task>> joined_;  ///< Appends that wait for the next, each with its failure.
  Listener* listener_ = nullptr;
  Position highest_ = 0;
  Position leap_ = 0;
  std::uint64_t run_ = 0;
};

}  // namespace ramen::test::simulation::cluster
