#include "gateway/store/redis/roll_call.hpp"

#include <algorithm>

#include "gateway/base/log.hpp"
#include "gateway/redis/info.hpp"
#include "gateway/store/shared/context.hpp"

namespace ramen {
namespace {

using namespace std::chrono_literals;
using redis::Command;
using redis::Reply;

/// A gateway that lives has signed by then.
constexpr auto time_to_sign = 5s;

/// After so long a silence, the others have learned a gateway's last counts.
constexpr auto signature_lifetime = 10s;

}  // namespace

void RedisRollCall::tick(Instant now, bool is_leader) {
  if (!rounds_.is_due(now)) return;
  const std::vector<std::string> keys = witness_.key_of_each_primary();
  for (auto& [key, server] : servers_) {
    // After resharding no one may read it for long, and a signature that was left there would later look like a loss.
    if (server.is_busy || server.process.empty() || std::ranges::count(keys, key) > 0) continue;
    strike_own(key);
    server = {};
  }
  for (const std::string& key : keys) {
    Server& server = servers_[key];
    if (!std::exchange(server.is_busy, true)) ask(key, server, is_leader);
  }
}

void RedisRollCall::ask(const std::string& key, Server& server, bool is_leader) {
  const Done<Nothing> on_checked = [this, key, &server, is_leader](const Result<Nothing>& checked) {
    if (checked && !has_left_) return sign(key, server, is_leader);
    server.is_busy = false;
    server.signing_since.reset();
  };
  context_.client.call(key, Command("INFO", "server"), [this, &server, on_checked](const Result<Reply>& info) {
    if (!info) return on_checked(info.error());
    if (const auto process = redis::info_field(info->text(), "run_id"); process != server.process) {
      const auto uptime = parse_unsigned(redis::info_field(info->text(), "uptime_in_seconds")).value_or(0);
      server.process = process;
      server.started = time_now() - std::chrono::seconds(uptime);
      server.signing_since.reset();
      server.last_process_run = server.run;
    }
    witness_.check(on_checked);
  });
}

void RedisRollCall::sign(const std::string& key, Server& server, bool is_leader) {
  server.run = witness_.run();
  const auto on_signed = [this, key, &server, is_leader, asked_at = instant_now()](const Result<Reply>& reply) {
    server.is_busy = false;
    if (!reply) return server.signing_since.reset();
    const Instant since = server.signing_since.value_or(instant_now());
    server.signing_since = since;
    if (is_leader && asked_at - since >= time_to_sign) read(key, server);
  };
  context_.call("witness", key, shared::log_lifetime(context_.settings.limits, context_.settings.redis_lease),
                on_signed, context_.loop_id, "0", packing::pack(time_now()) + server.process);
}

void RedisRollCall::strike_own(const std::string& key) {
  context_.client.call(key, Command("HDEL", key, "@" + context_.loop_id), {});
}

/// A replica that was promoted had started before the last signature, and has all that was confirmed.
void RedisRollCall::read(const std::string& key, Server& server) {
  const auto on_page = [this, key, &server](const Result<Reply>& page) {
    server.cursor = page ? (*page)[0].text() : "0";
    if (!page || !server.signing_since) return;
    std::vector<std::string> absent;
    bool is_doubtful = false;
    for (std::size_t i = 0; i < (*page)[1].size(); i += 2) {
      std::string_view signature = (*page)[1][i + 1].text();
      const Time signed_at = packing::time_of(packing::take_number(signature));
      if (signature == server.process && signed_at + signature_lifetime > time_now()) continue;
      absent.emplace_back((*page)[1][i].text());
      is_doubtful = is_doubtful || (signature != server.process && signed_at < server.started + 2s);
    }
    const auto strike_off = [this, key, absent](const Result<Nothing>& done) {
      for (std::size_t i = 0; done && i < absent.size(); ++i)
        context_.client.call(key, Command("HDEL", key, absent[i]), {});
    };
    const bool is_reset = server.last_process_run != 0 && witness_.run() > server.last_process_run;
    if (!is_doubtful || is_reset) return strike_off(Nothing());
    log::warn("Redis at {} has restarted, and may have lost the last writes of a gateway that is gone",
              context_.client.answering()->address.text());
    witness_.report_loss(strike_off);
  };
  context_.client.call(key, Command("HSCAN", key, server.cursor, "MATCH", "@*", "COUNT", "500"), on_page);
}

/// After a restart the signature stays, since the gateway's other loops may have stopped without a check.
void RedisRollCall::leave() {
  has_left_ = true;
  for (const auto& [key, server] : servers_) {
    context_.client.call(key, Command("INFO", "server"),
                         [this, own = key, process = server.process](const Result<Reply>& info) {
                           if (info && redis::info_field(info->text(), "run_id") == process) strike_own(own);
                         });
  }
}

}  // namespace ramen
