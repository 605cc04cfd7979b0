#include "gateway/store/shared/recipient_index.hpp"

#include <fmt/core.h>

#include <ranges>

#include "core/encoding.hpp"

namespace ramen::shared {
namespace {

constexpr std::uint64_t rings_in_an_hour = 16;
constexpr std::size_t recipient_pages = 128;

/// Each hour has rings of its own, which lapse, so that no name stays for long after its user was erased.
std::uint64_t ring_number_of(const MessageId& id) {
  const Duration time = id.time().value_or(Time()).time_since_epoch();
  return static_cast<std::uint64_t>(time / fate_time) * rings_in_an_hour + id.low % rings_in_an_hour;
}

Rings recipient_rings(std::uint64_t number) {
  return {fmt::format("recipients:{}", number), 1, recipient_pages, fate_time};
}

}  // namespace

/// An entry is an id, how many users the message has, and one of those or its topic.
void RecipientIndex::add(const Publication& publication, Time now) {
  const Message& message = *publication.message;
  // A forwarded id may be of any time, and would keep an old hour's rings from lapsing.
  if (std::chrono::abs(now - message.id.time().value_or(Time())) > std::chrono::minutes(5)) return;
  Rings::Additions& pages = pages_[ring_number_of(message.id)];
  const auto add_owner = [&](std::string_view owner) {
    if (pages.empty() || pages.back().second.size() >= Rings::page_bytes) {
      if (pages.size() == recipient_pages) pages.erase(pages.begin());
      pages.emplace_back();
    }
    encoding::Writer{pages.back().second}(message.id, publication.users.size(), owner);
  };
  if (publication.users.empty()) add_owner(FateQuery::topic_owner(message.topic()));
  for (const auto& user : publication.users | std::views::take(RecipientSearch::most_users)) add_owner(user);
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
    std::size_t users = 0;
    const auto error = error_of([&] {
      for (std::string_view page : rings->front().pages) {
        for (encoding::Reader read(page); !page.empty();) {
          MessageId each;
          std::size_t count = 0;
          std::string_view owner;
          read(each, count, owner);
          if (each != id) continue;
          found.add(owner);
          users = std::max(users, count);
        }
      }
    });
    found.has_more = found.has_more || found.users.size() < users;
    error ? done(*error) : done(std::move(found));
  };
  storage_.read_rings(recipient_rings(ring_number_of(id)), on_read);
}

}  // namespace ramen::shared
