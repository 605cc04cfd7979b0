#pragma once

#include <stop_token>
#include <thread>
#include <vector>

#include "gateway/store/redis/context.hpp"

namespace ramen {

/// The store's Redis for a long job that has a thread of its own. Calls are gathered, and sent together by `wait`.
class BlockingClient {
 public:
  using OnReply = std::function<void(redis::Reply)>;

  BlockingClient(const Settings& settings, const RedisLayout& layout, const redis::Server& server,
                 std::stop_token stop = {});
  ~BlockingClient() { loop_.stop(); }

  /// For names and commands. Its client is not for the caller.
  const RedisContext& context() const { return context_; }

  void read(std::string_view key, redis::Command command, OnReply done);

  /// It counts as done once a replica has it, where there is one.
  void write(std::string_view key, redis::Command command, OnReply done = {});

  /// Makes the calls in no certain order, runs their callbacks, and goes on with any calls that those add. Throws the
  /// `Error` of one that fails, or once it is told to stop. It must not be used after that.
  void wait();

  /// Gives every primary's keys that match, a page at a time. `type` may be empty. It needs an earlier call, from which
  /// it knows the primaries, and throws if they change.
  void scan(const std::string& pattern, std::string_view type,
            const std::function<void(const std::vector<std::string>&)>& visit);

 private:
  struct Call {
    redis::Slot slot;
    redis::Command command;
    redis::Safety safety;
    OnReply done;
    redis::OwnedReply reply = {};
  };

  void send(std::vector<Call>& calls);

  Loop loop_;
  RedisContext context_;
  std::stop_token stop_;
  std::vector<Call> unsent_;
  std::vector<redis::Slot> primaries_;  ///< A slot of each, as of the last reply.
  std::uint64_t routing_version_ = 0;
  std::jthread thread_;
};

}  // namespace ramen
