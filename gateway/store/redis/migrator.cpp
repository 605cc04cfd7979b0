#include "gateway/store/redis/migrator.hpp"

#include "gateway/store/redis/importer.hpp"
#include "gateway/store/redis/migration.hpp"

namespace ramen {

std::optional<Error> RedisMigrator::on_format(const std::vector<std::string_view>& words) {
  if (words[0] == RedisImporter::from_file)
    return Error(Cause::starting, "the migrate command is filling the store; if it was interrupted, run it again");
  if (words.size() != 2 || (words[0] != "1" && words[0] != RedisImporter::from_format_1)) return std::nullopt;
  const auto on_claimed = [this, identity = std::string(words[1])](const Result<redis::Reply>& holder) {
    if (!holder) return;
    holder->text() == context_.loop_id ? start(identity) : void(thread_.request_stop());
  };
  if (takes_part_)
    context_.call("claim", context_.layout.key("leader", "migration"), std::chrono::seconds(4), on_claimed,
                  context_.loop_id);
  return Error(Cause::starting, "the store is migrating from format 1 to format 2");
}

void RedisMigrator::start(const std::string& identity) {
  if (is_running_ || !starts_.is_due(instant_now())) return;
  is_running_ = true;
  thread_ = std::jthread([this, identity, server = context_.client.server()](const std::stop_token& stop) {
    try {
      BlockingClient client(context_.settings, context_.layout, server, stop);
      migrate_redis_from_format_1(client, identity, stop);
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) log::warn("the migration was interrupted, and will go on: {}", error.what());
    }
    is_running_ = false;
  });
}

}  // namespace ramen
