#include "gateway/store/embedded/idempotency_keys.hpp"

#include <vector>

#include "core/checksum.hpp"
#include "core/idempotency.hpp"
#include "gateway/base/log.hpp"
#include "gateway/base/progress.hpp"

namespace ramen {
namespace {

std::uint64_t key_checksum(std::string_view scope, std::uint64_t expires_at, std::string_view id) {
  return checksum(expires_at, {scope, id});
}

}  // namespace

IdempotencyKeys::IdempotencyKeys(Sqlite* database, Quota& stored_bytes) : database_(database) {
  if (!database_) return;
  std::vector<std::uint64_t> damaged;
  // Of the rows that a failed deletion left for one scope, only the newest counts.
  auto rows = database_->query(
      "SELECT max(serial), scope, expires_at, message_id, checksum FROM idempotency_keys"
      " GROUP BY scope ORDER BY 1");
  while (rows.next()) {
    last_serial_ = rows.number(0);
    if (rows.number(4) != key_checksum(rows.bytes(1), rows.number(2), rows.bytes(3))) {
      damaged.push_back(last_serial_);
      continue;
    }
    const Time expires_at{Duration(rows.number(2))};
    const MessageId id = MessageId::parse(rows.bytes(3)).value_or(MessageId());
    remember(std::string(rows.bytes(1)), {id, expires_at, last_serial_, {}}, stored_bytes);
  }
  if (damaged.empty()) return;
  log::error("dropped {} damaged idempotency keys from the store; a retry with one is published again", damaged.size());
  for (const auto serial : damaged) database_->run("DELETE FROM idempotency_keys WHERE serial = ?", serial);
}

void IdempotencyKeys::add_checksums(Sqlite& database) {
  Progress progress("migrating the store's idempotency keys");
  const auto all = database.number("SELECT count(*) FROM idempotency_keys");
  std::uint64_t done = 0;
  auto rows = database.query("SELECT serial, scope, expires_at, message_id FROM idempotency_keys ORDER BY 1");
  while (rows.next()) {
    database.run("UPDATE idempotency_keys SET checksum = ? WHERE serial = ?",
                 key_checksum(rows.bytes(1), rows.number(2), rows.bytes(3)), rows.number(0));
    progress.report(++done, all);
  }
}

const IdempotencyKeys::First* IdempotencyKeys::find(const std::string& scope) const {
  const auto found = by_scope_.find(scope);
  return found == by_scope_.end() ? nullptr : &found->second;
}

void IdempotencyKeys::add(const std::string& scope, MessageId id, Quota& quota, Time now) {
  const Time expires_at = now + idempotency_window;
  remember(scope, {id, expires_at, ++last_serial_, {}}, quota);
  ++uncommitted_;
  if (!database_) return;
  const auto expiry = static_cast<std::uint64_t>(expires_at.time_since_epoch().count());
  const std::string id_text = id.text();
  database_->run("INSERT INTO idempotency_keys VALUES (?, ?, ?, ?, ?)", last_serial_, scope, expiry, id_text,
                 key_checksum(scope, expiry, id_text));
}

void IdempotencyKeys::remember(const std::string& scope, First first, Quota& quota) {
  first.charge = Charge(quota, scope.size() + idempotency_key_bytes);
  oldest_first_.push_back(&*by_scope_.emplace(scope, std::move(first)).first);
}

void IdempotencyKeys::expire(Time now) {
  std::uint64_t last_expired = 0;
  for (; !oldest_first_.empty() && oldest_first_.front()->second.expires_at <= now; oldest_first_.pop_front()) {
    last_expired = oldest_first_.front()->second.serial;
    by_scope_.erase(by_scope_.find(oldest_first_.front()->first));
  }
  if (database_ && last_expired != 0) database_->run("DELETE FROM idempotency_keys WHERE serial <= ?", last_expired);
}

void IdempotencyKeys::settle(bool committed) {
  for (; uncommitted_ > 0 && !committed; --uncommitted_) {
    by_scope_.erase(by_scope_.find(oldest_first_.back()->first));
    oldest_first_.pop_back();
  }
  uncommitted_ = 0;
}

}  // namespace ramen
