#include "gateway/store/shared/revocation_feed.hpp"

#include <algorithm>

#include "core/shared/revocation_log.hpp"

namespace ramen::shared {

RevocationFeed::RevocationFeed(Context& context, Sweeper& sweeper, Revocations& known)
    : context_(context), sweeper_(sweeper), known_(known) {
  context.storage.listen(revocations_log, true);
}

/// A part at a time, since there may be very many.
void RevocationFeed::append(std::span<const Revocation> revocations, Done<Nothing> done) {
  constexpr std::size_t most_entries = 128;
  const Join join = join_for(std::move(done));
  while (!revocations.empty()) {
    std::vector<std::string> entries;
    for (; !revocations.empty() && entries.size() < most_entries; revocations = revocations.subspan(1))
      entries.push_back(revocation_entry(revocations.front()));
    Append append{revocations_log, {}};
    for (const std::string& entry : entries) append.items.push_back({{}, entry});
    append.needs_no_hold = append.is_lasting = append.may_pass_limit = true;
    append.safety = Safety::replica;
    join.add();
    context_.storage.append(append, [this, join](const Result<Appended>& appended) {
      if (appended && appended->fullness >= 1) sweeper_.tidy(revocations_log, [](const auto&) {});
      join.finish(appended);
    });
  }
  join.finish();
}

void RevocationFeed::on_notice(const Notice& notice) {
  std::vector<Revocation> heard;
  for (std::string_view rest = notice.entries; !rest.empty();) heard.push_back(revocation_in(*take_entry(rest, 0)));
  known_.add(heard);
}

void RevocationFeed::check() {
  if (is_checking_ || !checks_.is_due(context_.host.instant())) return;
  is_checking_ = true;
  context_.storage.read({revocations_log}, [this, started_at = context_.host.now()](const Result<Page>& page) {
    if (!page) return finish(std::nullopt);
    const LogHead& head = page->head;
    const bool is_new_run = std::exchange(run_, context_.storage.run()) != context_.storage.run();
    if (is_new_run || (head_.born != 0 && (head.born != head_.born || head.last < head_.last))) may_lack_some_ = true;
    head.last == head_.last && !may_lack_some_ ? finish(started_at) : read(head, started_at);
  });
}

/// The summary is long, and is read only when it has changed.
void RevocationFeed::read(const LogHead& head, Time started_at) {
  const auto on_read = [this, head, started_at](const Result<Snapshot>& read) {
    std::vector<Revocation> stored;
    const auto decode = [&] {
      for (const auto& entry : read->entries) stored.push_back(revocation_in(*entry));
    };
    if (!read || !log::contain(decode)) return finish(std::nullopt);
    known_.add(stored);
    head_ = head;
    if (!may_lack_some_) return finish(started_at);
    restore(stored, [this, started_at](const Result<Nothing>& restored) {
      may_lack_some_ = !restored;
      finish(started_at);
    });
  };
  if (may_lack_some_ || head_.born == 0) return read_log(context_, revocations_log, 0, 0, on_read);
  read_log_again(context_, revocations_log, head_, head.last, on_read);
}

/// Gives the store what it has lost.
void RevocationFeed::restore(const std::vector<Revocation>& stored, Done<Nothing> done) {
  TextMap<Time> times;
  for (const Revocation& each : stored) times[each.key()] = std::max(times[each.key()], each.time);
  std::vector<Revocation> lost = known_.all();
  std::erase_if(lost, [&times](const Revocation& each) { return times[each.key()] >= each.time; });
  append(lost, std::move(done));
}

void RevocationFeed::finish(std::optional<Time> started_at) {
  is_checking_ = false;
  known_.finish_check(started_at);
}

}  // namespace ramen::shared
