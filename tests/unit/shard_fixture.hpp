#pragma once

#include <doctest/doctest.h>

#include <list>

#include "core/shard.hpp"
#include "messages.hpp"

namespace ramen::test {

using Topics = std::vector<std::string>;

/// Notes what it is told.
struct Client final : Receiver {
  Client(Shard& owner, const Time& clock) : shard(owner), now(clock) {}

  std::string take_all() {
    return describe_all([this] { return shard.take(*device, now); });
  }
  void disconnect() { shard.disconnect(*device, now); }

  void on_ready(bool urgent) override { append_word(told, urgent ? "urgent" : "ready"); }
  bool is_reading() const override { return reads; }
  void on_detached(CloseReason reason) override { append_word(told, name_of(reason)); }

  Shard& shard;
  const Time& now;
  Device* device = nullptr;
  std::string told;
  bool reads = true;
};

inline DeviceKey alices(const std::string& device, const std::string& app = "default") {
  return {"alice", {device, app}};
}

inline TopicSet topic_set(const Topics& topics) {
  TopicSet set;
  for (const auto& topic : topics) set.add(topic);
  return set;
}

struct ShardFixture {
  explicit ShardFixture(Shard::Options options = {}) : shard(limits, quotas, options) {}

  /// To alice, unless it has a topic.
  void publish(const Sample& sample) {
    Publication& publication = log.emplace_back();
    publication.message = sample.make(++position, now);
    if (sample.topic.empty()) publication.users = {"alice"};
    shard.deliver({&publication, 1}, now);
  }

  /// Connects with `request`, and resets that.
  Client& connect(const DeviceKey& key) {
    request.key = key;
    Client& client = clients.emplace_back(shard, now);
    client.device = &shard.connect(std::exchange(request, {}), client, now);
    return client;
  }

  Topics change(const DeviceKey& key, TopicChange::Kind kind, const std::string& topic) {
    return shard.change_topics({key, kind, topic}, now).topics.own.list();
  }

  void pass(Duration time) {
    now += time;
    REQUIRE(shard.sweep(now, 10'000));
  }

  UserReport report(const std::string& device = "") { return shard.report("alice", alices(device).id(), now); }

  std::string devices() {
    std::string names;
    for (const auto& device : report().devices) append_word(names, device.profile.name.device);
    return names;
  }

  Limits limits;
  Quotas quotas;
  Shard shard;
  Time now = start;
  Position position = 0;
  std::vector<Publication> log;
  ConnectRequest request;
  std::list<Client> clients;
};

}  // namespace ramen::test
