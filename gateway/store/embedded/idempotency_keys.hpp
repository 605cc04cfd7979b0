#pragma once

#include <deque>
#include <string>

#include "core/message_id.hpp"
#include "core/quota.hpp"
#include "core/text.hpp"
#include "gateway/store/embedded/sqlite.hpp"

namespace ramen {

/// The idempotency keys of the last minutes. They are looked up in memory, so their table needs no index.
class IdempotencyKeys {
 public:
  struct First {
    MessageId id;
    Time expires_at;
    std::uint64_t serial = 0;
    Charge charge;
  };

  /// With no database they are only in memory. Those that it has are charged to `stored_bytes`, and damaged
  /// ones are dropped.
  IdempotencyKeys(Sqlite* database, Quota& stored_bytes);

  /// For the rows of format 1, which had none. Called within a transaction.
  static void add_checksums(Sqlite& database);

  const First* find(const std::string& scope) const;
  const TextMap<First>& all() const { return by_scope_; }

  // `expire` and then `add` are called within a transaction, and `settle` after it.
  void add(const std::string& scope, MessageId id, Quota& quota, Time now);
  void expire(Time now);
  void settle(bool committed);

 private:
  void remember(const std::string& scope, First first, Quota& quota);

  Sqlite* database_;
  TextMap<First> by_scope_;
  std::deque<const TextMap<First>::value_type*> oldest_first_;
  std::uint64_t last_serial_ = 0;
  std::size_t uncommitted_ = 0;
};

}  // namespace ramen
