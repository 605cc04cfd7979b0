#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "gateway/config/settings.hpp"
#include "gateway/net/http_client.hpp"

/// The subcommands. Each throws `UsageError`, or `std::runtime_error` if it fails.
namespace ramen::cli {

/// A running gateway.
struct Remote {
  HttpCall call(const std::string& target) const;

  /// The gateway's own message for a refusal, or why it did not answer.
  std::string problem_of(const HttpAnswer& answer) const;

  /// Throws if it is refused.
  void print_answer(const HttpCall& made) const;

  std::string url = "http://127.0.0.1:8080";
  std::string api_key;
  std::string token;
  std::string proxy;
};

struct TokenArguments {
  std::string user;
  std::string name;
  std::vector<std::string> topics;
  std::vector<std::string> publish;
  std::string ttl = "1h";
};
void token(const TokenArguments& arguments, const Settings& settings);

struct PublishArguments {
  std::vector<std::string> users;
  std::string topic;
  std::string device;
  std::string app;
  std::string type;
  std::string priority;
  std::string ttl;
  std::string dedup;
  std::string idempotency_key;
  bool receipt = false;
  bool once = false;
  bool retain = false;
  bool is_volatile = false;
  std::string fallback_after;
  std::string data;
};
void publish(const Remote& remote, const PublishArguments& arguments);

struct RevokeArguments {
  std::string user;
  std::optional<std::string> jti;
};
void revoke(const Remote& remote, const RevokeArguments& arguments);

struct MessageArguments {
  std::string id;
  std::string user;
  std::string topic;
};
void message(const Remote& remote, const MessageArguments& arguments);

struct DryRunArguments {
  std::string event;
  std::string rule;
};

/// Prints a line for each rule on the event's topic. It calls nothing and publishes nothing.
void dry_run(const DryRunArguments& arguments, const Settings& settings);

/// An argument, or for `-` standard input, as JSON on one line. `name` is the argument's, for the error.
std::string read_json(std::string_view name, const std::string& argument);

void backup(const std::string& destination, const Settings& settings);
void restore(const std::string& backup, const Settings& settings);

struct MigrateArguments {
  std::string from;
  std::string to;
};
void migrate(const MigrateArguments& arguments, Settings settings);

struct TailArguments {
  std::string user;
  std::string device;
  std::string app;
  std::vector<std::string> topics;
  std::size_t count = 0;  ///< 0 is for ever.
};
void tail(const Remote& remote, const TailArguments& arguments);

}  // namespace ramen::cli
