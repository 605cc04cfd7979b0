#pragma once

#include <mutex>

#include "gateway/base/join.hpp"
#include "gateway/store/redis/wakes.hpp"

namespace ramen {

/// What the loops have found out about Redis. Any thread may call it.
class RedisFindings {
 public:
  explicit RedisFindings(std::size_t loops);

  void set_health_error(std::size_t loop, std::optional<Error> health_error);
  std::optional<Error> health_error() const;

  void set_identity(std::string_view identity);
  std::string identity() const;

 private:
  std::optional<Error> first_health_error() const;

  mutable std::mutex mutex_;
  std::vector<std::optional<Error>> health_errors_;
  std::string identity_;
  bool failing_ = false;
};

/// Checks that this loop can write to every primary, and that wake-ups reach it. It also shows others that it lives.
class RedisHealth {
 public:
  RedisHealth(RedisContext& context, Wakes& wakes, RedisFindings& findings, std::size_t loop)
      : context_(context), wakes_(wakes), findings_(findings), loop_(loop) {}

  void tick(Instant now);

  /// Why nothing may be written, if the keys are of a format that this release does not know.
  const std::optional<Error>& wrong_format() const { return wrong_format_; }

 private:
  void check_format(const Join& join);
  void check_primaries(const Join& join);
  void conclude(std::optional<Error> error);

  RedisContext& context_;
  Wakes& wakes_;
  RedisFindings& findings_;
  std::size_t loop_;
  bool checking_ = false;
  Instant next_check_;
  Instant started_ = instant_now();
  std::optional<Error> wrong_format_;
};

}  // namespace ramen
