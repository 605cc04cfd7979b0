#include "gateway/store/redis/client_share.hpp"

#include "core/shared/records.hpp"
#include "core/shares.hpp"
#include "core/store_errors.hpp"
#include "gateway/store/redis/packing.hpp"

namespace ramen {

void charge_client(RedisContext& context, const RedisMemory& memory, std::span<const Publication> publications,
                   Done<Nothing> done) {
  if (memory.is_half_full()) return context.refuse(std::move(done), no_room_for_clients());
  const std::size_t most =
      user_share_of(memory.all_bytes() > 0 ? memory.all_bytes() : context.settings.limits.stored_bytes);
  std::size_t bytes = 0;
  Time until;
  for (const Publication& each : publications) {
    bytes += shared::weight_of(*each.message) * split(each.message->topic(), '/').size();
    until = std::max(until, each.message->expires_at);
  }
  // A user who holds nothing may publish one message of any size.
  if (publications.size() == 1) bytes = std::min(bytes, most);
  const auto on_reply = [most, done = std::move(done)](const Result<redis::Reply>& fits) {
    if (!fits || fits->count() == 1) return done(fits ? Result(Nothing()) : fits.error());
    done(Error(Status::too_many, "user_store_full",
               "this user's unexpired messages would pass {} bytes, an eighth of Redis's maxmemory or of "
               "--max-stored-bytes",
               most));
  };
  const auto minute = std::chrono::ceil<std::chrono::minutes>(until).time_since_epoch().count();
  context.call("charge_publish", context.layout.key("publisher", publications.front().client),
               most_client_ttl + std::chrono::minutes(1), on_reply,
               packing::pack(bytes, most, static_cast<std::uint64_t>(minute)));
}

}  // namespace ramen
