#pragma once

#include <map>
#include <string>

#include "core/fates.hpp"
#include "gateway/store/shared/storage.hpp"

namespace ramen::shared {

/// Finds whom a recent message was published to, by its id alone. Ids are spread over a few rings, of which a search
/// reads one. It only explains, so what cannot be written is left out.
class RecipientIndex {
 public:
  explicit RecipientIndex(Storage& storage) : storage_(storage) {}

  /// It waits for `flush`.
  void add(const Publication& publication, Time now);
  void flush();
  bool is_idle() const { return pages_.empty(); }

  void find(const MessageId& id, Done<RecipientSearch> done);

 private:
  Storage& storage_;
  std::map<std::uint64_t, Rings::Additions> pages_;  ///< By the number of their ring.
};

}  // namespace ramen::shared
