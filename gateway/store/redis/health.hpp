#pragma once

#include <mutex>

#include "gateway/base/join.hpp"
#include "gateway/store/redis/migrator.hpp"
#include "gateway/store/redis/storage.hpp"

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

/// Checks that this loop can write to every primary, that Redis's notices reach it, and that nothing has been lost.
class RedisHealth {
 public:
  RedisHealth(RedisContext& context, RedisStorage& storage, RedisFindings& findings, std::size_t loop);

  void tick(Instant now);

  /// Why nothing may be read or written, until the keys are known to be of this release's format.
  const std::optional<Error>& format_error() const { return format_error_; }

  /// Whether Redis did not answer the last check.
  bool is_away() const { return is_away_; }

 private:
  void on_format(std::string_view stored);
  void check_primaries();
  void conclude(std::optional<Error> error);

  RedisContext& context_;
  RedisStorage& storage_;
  RedisFindings& findings_;
  std::size_t loop_;
  bool checking_ = false;
  Instant next_check_;
  Instant started_ = instant_now();
  std::optional<Error> format_error_;
  bool has_read_format_ = false;
  bool is_away_ = false;
  Interval reconnects_{std::chrono::seconds(3)};
  RedisMigrator migrator_{context_, loop_ == 0};
};

}  // namespace ramen
