#include "gateway/store/shared/recipient_index.hpp"

#include <fmt/core.h>

#include <ranges>

#include "core/encoding.hpp"
#include "gateway/base/clock.hpp"

namespace ramen::shared {
namespace {

constexpr std::uint64_t rings_in_an_hour = 32;
constexpr std::size_t recipient_pages = 64;

/// Each hour has rings of its own, which lapse, so that no name stays for long after its user was erased.
std::uint64_t ring_number_of(const MessageId& id) {
  const Duration time = id.time().value_or(Time()).time_since_epoch();
  return static_cast<std::uint64_t>(time / fate_time) * rings_in_an_hour +
         static_cast<std::uint64_t>(time / tick_interval) % rings_in_an_hour;
}

Rings recipient_rings(std::uint64_t number) {
  return {fmt::format("recipients:{}", number), 1, recipient_pages, fate_time};
}

}  // namespace

void RecipientIndex::add(const Publication& publication) {
  const Message& message = *publication.message;
  Rings::Additions& pages = pages_[ring_number_of(message.id)];
  const auto add_owner = [&](std::string_view owner) {
    if (pages.empty() || pages.back().second.size() >= Rings::page_bytes) {
      if (pages.size() == recipient_pages) pages.erase(pages.begin());
      pages.emplace_back();
    }
    encoding::Writer{pages.back().second}(message.id, owner);
  };
  if (publication.users.empty()) add_owner(FateQuery::topic_owner(message.topic()));
  for (const auto& user : publication.users | std::views::take(RecipientSearch::most_users + 1)) add_owner(user);
}

void RecipientIndex::flush() {
  for (const auto& [number, pages] : std::exchange(pages_, {})) {
    if (!storage_.is_half_full()) storage_.add_to_rings(recipient_rings(number), pages, [](const auto&) {});
  }
}

void RecipientIndex::find(const MessageId& id, Done<RecipientSearch> done) {
  const auto on_read = [id, done = std::move(done)](const Result<std::vector<Rings::Ring>>& rings) {
    if (!rings) return done(rings.error());
    RecipientSearch found{id};
    const auto error = error_of([&] {
      for (std::string_view page : rings->front().pages) {
        for (encoding::Reader read(page); !page.empty();) {
          MessageId each;
          std::string_view owner;
          read(each, owner);
          if (each == id) found.add(owner);
        }
      }
    });
    error ? done(*error) : done(std::move(found));
  };
  storage_.read_rings(recipient_rings(ring_number_of(id)), on_read);
}

}  // namespace ramen::shared
