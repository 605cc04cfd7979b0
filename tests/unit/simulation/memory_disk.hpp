#pragma once

#include <map>
#include <tuple>

#include "disk.hpp"
#include "world.hpp"

namespace ramen::test::simulation {

/// A storage that is quick enough for a million histories. It has no rules, and only does what `core/changes.hpp` says.
class MemoryDisk final : public Disk {
 public:
  explicit MemoryDisk(World& world) : world_(world) {}

  std::shared_ptr<Storage> open(const Limits& limits, Quotas& quotas, std::size_t shards) override;
  bool close(Time now) override;
  void back_up() override { backup_ = contents_; }
  std::string contents() override;
  void restore() override;
  Counts counts() override;
  bool damage_payload(const MessageId& id) override;
  bool set_failing(bool is_failing) override;

 private:
  class OpenStorage;

  struct Stored {
    std::shared_ptr<const Message> message;
    std::vector<std::string> users;
    std::size_t holders = 0;        ///< With none it may linger, as it does in a row that is still half alive.
    std::size_t deletion_odds = 1;  ///< At each commit, once it has no holders.
    std::optional<Fate> ended = {};
    bool is_damaged = false;
  };

  using RecordKey = std::tuple<Record::Kind, std::string, std::string>;

  struct Contents {
    std::map<Position, Stored> messages;
    std::map<RecordKey, std::string> records;  ///< In the order of loading.
    std::map<std::uint64_t, std::string> fate_pages;
    Position last = 0;
    Run run;
    bool is_running = false;
  };

  World& world_;
  Contents contents_;
  Contents backup_;
  bool is_failing_ = false;
};

}  // namespace ramen::test::simulation
