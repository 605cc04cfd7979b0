#include "gateway/store/redis/losses.hpp"

#include "gateway/base/log.hpp"
#include "gateway/store/redis/values.hpp"

namespace ramen {
namespace {

struct LossScan {
  /// A page at a time. A cursor means something only to the node that gave it.
  void read(std::string_view cursor, const redis::Node* giver) const {
    const auto on_page = [scan = *this, giver](const Result<redis::Reply>& page) {
      const redis::Node* node = scan.context->client.answering();
      if (!page) {
        scan.complain(page.error());
      } else if (giver && giver != node) {
        scan.read("0", nullptr);
      } else {
        scan.tell((*page)[1], std::string((*page)[0].text()), node);
      }
      scan.join.finish(page);
    };
    join.add();
    context->client.call(slot, redis::Command("SCAN", cursor, "COUNT", "500"), on_page);
  }

  void complain(const Error& error) const {
    if (!context->loss_errors.is_due(instant_now())) return;
    log::error("devices cannot be told of an upstream's loss: {}", error.message);
  }

  void tell(redis::Reply keys, const std::string& next_cursor, const redis::Node* giver) const {
    join.add();
    const Join told([scan = *this, next_cursor, giver](const std::optional<Error>& error) {
      if (!error && next_cursor != "0") scan.read(next_cursor, giver);
      scan.join.finish(error ? Result<Nothing>(*error) : Nothing());
    });
    const std::string prefix = context->layout.user("");
    const std::string facts = redis_values::internal_facts_of(*notice);
    const std::string body = redis_values::body_of(notice);
    for (const redis::Reply key : keys) {
      if (!key.text().starts_with(prefix)) continue;
      const std::string user(key.text().substr(prefix.size()));
      users->call(user, users->function("pass_on_loss", user).add(notice->dedup_key(), facts, body), told.step(),
                  redis::Safety::replica);
    }
    told.finish();
  }

  RedisContext* context;
  UserCalls* users;
  std::shared_ptr<Message> notice;
  redis::Slot slot;
  Join join;
};

}  // namespace

void pass_on_loss(RedisContext& context, UserCalls& users, const std::shared_ptr<Message>& notice, const Join& join) {
  for (const redis::Slot slot : context.client.slot_of_each_primary()) {
    LossScan{&context, &users, notice, slot, join}.read("0", nullptr);
  }
}

}  // namespace ramen
