#include "gateway/store/redis/blocking_client.hpp"

#include <future>

#include "gateway/base/join.hpp"

namespace ramen {

BlockingClient::BlockingClient(const Settings& settings, const RedisLayout& layout, const redis::Server& server,
                               std::stop_token stop)
    : context_(settings, layout, server, loop_), stop_(std::move(stop)), thread_([this] { loop_.run(); }) {}

void BlockingClient::read(std::string_view key, redis::Command command, OnReply done) {
  unsent_.push_back({redis::slot_of(key), std::move(command), redis::Safety::primary, std::move(done)});
}

void BlockingClient::write(std::string_view key, redis::Command command, OnReply done) {
  unsent_.push_back({redis::slot_of(key), std::move(command), redis::Safety::replica, std::move(done)});
}

void BlockingClient::wait() {
  while (!unsent_.empty()) {
    if (stop_.stop_requested()) throw Error(Cause::shutting_down, "it was told to stop");
    std::vector<Call> calls = std::exchange(unsent_, {});
    send(calls);
    for (const Call& call : calls) {
      if (call.done) call.done(redis::Reply(call.reply.get()));
    }
  }
}

void BlockingClient::send(std::vector<Call>& calls) {
  const auto ended = std::make_shared<std::promise<std::optional<Error>>>();
  auto failure = ended->get_future();
  loop_.post([this, &calls, ended] {
    redis::Client& client = context_.client;
    const Join join([this, &client, ended](const std::optional<Error>& error) {
      if (routing_version_ != client.routing_version() || primaries_.empty())
        primaries_ = client.slot_of_each_primary();
      routing_version_ = client.routing_version();
      ended->set_value(error);
    });
    for (Call& call : calls) {
      const auto on_reply = [&client, &call, join](const Result<redis::Reply>& reply) {
        if (reply) call.reply = client.keep_reply();
        join.finish(reply);
      };
      join.add();
      client.call(call.slot, std::move(call.command), on_reply, call.safety);
    }
    join.finish();
  });
  if (auto error = failure.get()) throw std::move(*error);
}

/// A cursor means something only to the node that gave it.
void BlockingClient::scan(const std::string& pattern, std::string_view type,
                          const std::function<void(const std::vector<std::string>&)>& visit) {
  const std::uint64_t version = routing_version_;
  for (const redis::Slot slot : std::vector(primaries_)) {
    for (std::string cursor; cursor != "0";) {
      redis::Command command("SCAN", cursor.empty() ? "0" : cursor, "MATCH", pattern, "COUNT", "256");
      if (!type.empty()) command.add("TYPE", type);
      std::vector<std::string> keys;
      const auto on_page = [&cursor, &keys](redis::Reply page) {
        cursor = page[0].text();
        for (const redis::Reply key : page[1]) keys.emplace_back(key.text());
      };
      unsent_.push_back({slot, std::move(command), redis::Safety::primary, on_page});
      wait();
      if (routing_version_ != version) throw store_unavailable("a primary has changed");
      std::ranges::sort(keys);
      keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
      if (!keys.empty()) visit(keys);
    }
  }
}

}  // namespace ramen
