#include "gateway/store/shared/log_io.hpp"

#include <algorithm>
#include <map>

#include "core/store_errors.hpp"

namespace ramen::shared {
namespace {

/// The state of a read, which goes from each call's callback to the next.
struct Reading {
  bool is_for_cache() const { return payload_bytes == cached_payloads || payload_bytes == cached_payloads_if_room; }

  void take(const Page& page) {
    // A walk ends at an entry that is missing. One that a failover has taken back may have others before it.
    const bool is_cut = !page.has_summary && walk_from > std::max(after, snapshot.summary.state.as_of) &&
                        (page.entries.empty() || page.entries.front().first != walk_from);
    if (is_cut && std::exchange(cut_at, walk_from) != walk_from) {
      found.clear();
      version.reset();
      return;
    }
    if (page.has_summary) {
      if (page.head.born != snapshot.head.born) found.clear();
      snapshot = {page.head, decode_summary(page.summary), page.devices, {}};
      version = page.head.version;
      wanted = after == summary_only ? std::vector<Position>() : snapshot.summary.members();
      std::erase_if(wanted, [this](Position each) { return each <= after || found.contains(each); });
      next = 0;
    } else {
      next += page.positions_read;
    }
    // The store starts a walk again only if one was under way.
    const bool walks_again = page.has_summary && walk_from == 0 && after != summary_only;
    walk_from = walks_again ? page.head.last : page.walk_from;
    for (auto [position, bytes] : page.entries) {
      auto message = take_entry(bytes, position);
      if (is_for_cache()) message->set_charge(Charge(context->quotas.header_bytes, message->header_bytes()));
      if (message->has_payload()) context->quotas.charge_payload(*message);
      found.emplace(position, std::move(message));
    }
  }

  Context* context;
  std::string log;
  Position after;
  std::size_t payload_bytes;
  bool wants_summary;
  Done<Snapshot> done;
  Position walk_from = 0;
  std::vector<Position> wanted = {};
  std::size_t next = 0;
  Position cut_at = 0;
  std::optional<Position> version = {};
  Snapshot snapshot = {};
  std::map<Position, std::shared_ptr<const Message>> found = {};
};

void read_next(const std::shared_ptr<Reading>& reading) {
  constexpr std::size_t most_positions = 256;
  const Context& context = *reading->context;
  const bool is_cache_full = context.quotas.cached_bytes.used() >= context.limits.payload_cache_bytes;
  const auto rest = std::span<const Position>(reading->wanted).subspan(reading->next);
  const Read read{reading->log,
                  reading->wants_summary,
                  reading->version,
                  reading->walk_from,
                  reading->after,
                  rest.first(std::min(rest.size(), most_positions)),
                  reading->is_for_cache() && is_cache_full ? 0 : reading->payload_bytes};
  reading->context->storage.read(read, [reading](const Result<Page>& page) {
    if (!page) return reading->done(page.error());
    try {
      reading->take(*page);
    } catch (const encoding::Damaged&) {
      return reading->done(damaged_log(reading->log));
    }
    if (reading->walk_from != 0 || reading->next < reading->wanted.size()) {
      const bool has_no_room = reading->payload_bytes == cached_payloads_if_room && reading->context->is_memory_full();
      return has_no_room ? reading->done(no_room_for_mailbox()) : read_next(reading);
    }
    for (auto& [position, message] : reading->found) reading->snapshot.entries.push_back(std::move(message));
    reading->done(std::move(reading->snapshot));
  });
}

void drop_from(Context& context, const std::string& log, const std::shared_ptr<const std::vector<Position>>& positions,
               std::size_t first, const Done<Nothing>& done) {
  const auto part = std::span(*positions).subspan(first, std::min(positions->size() - first, Storage::most_trash));
  context.storage.drop(
      log, part, [&context, log, positions, next = first + part.size(), done](Result<Nothing> dropped) {
        dropped&& next < positions->size() ? drop_from(context, log, positions, next, done) : done(std::move(dropped));
      });
}

}  // namespace

Error damaged_log(std::string_view log) {
  return store_unavailable(fmt::format("what it holds for {} is damaged", excerpt(log)));
}

void read_log(Context& context, std::string log, Position after, std::size_t payload_bytes, Done<Snapshot> done) {
  read_next(std::make_shared<Reading>(Reading{&context, std::move(log), after, payload_bytes, true, std::move(done),
                                              after == summary_only ? 0 : Read::from_last}));
}

void read_log_again(Context& context, std::string log, const LogHead& known, Position last, Done<Snapshot> done) {
  read_next(std::make_shared<Reading>(
      Reading{&context, std::move(log), known.last, 0, true, std::move(done), last, {}, 0, 0, known.version}));
}

void read_entries(Context& context, std::string log, std::vector<Position> positions, Done<Entries> done) {
  auto on_read = [done = std::move(done)](Result<Snapshot> read) {
    done(read ? Result<Entries>(std::move(read->entries)) : read.error());
  };
  read_next(std::make_shared<Reading>(
      Reading{&context, std::move(log), 0, all_payloads, false, std::move(on_read), 0, std::move(positions)}));
}

void drop_entries(Context& context, const std::string& log, std::vector<Position> positions, Done<Nothing> done) {
  drop_from(context, log, std::make_shared<const std::vector<Position>>(std::move(positions)), 0, done);
}

/// Trash that one call cannot delete is listed in the summary, so that the next to tidy can finish the job.
void save_tidied(Context& context, const Snapshot& read, Tidied tidied, std::size_t added, LogSave save,
                 Done<Saved> done) {
  auto& trash = tidied.trash;
  const auto first_left = trash.begin() + static_cast<std::ptrdiff_t>(std::min(trash.size(), Storage::most_trash));
  save.version = read.head.version;
  save.trash.assign(trash.begin(), first_left);
  tidied.summary.trash.assign(first_left, trash.end());
  save.summary = {encode_summary(tidied.summary),
                  tidied.summary.state.as_of,
                  tidied.size,
                  read.head.added + added,
                  tidied.has_receipts,
                  tidied.has_waiting,
                  tidied.retains};
  save.due = std::min(save.due, tidied.due);
  if (!tidied.summary.trash.empty()) save.due = std::min(save.due, context.host.now() + std::chrono::minutes(1));

  auto on_saved = [&context, log = save.log, left = std::move(tidied.summary.trash), done](Result<Saved> saved) {
    if (saved) context.schedule(log, saved->due);
    if (!saved || !saved->is_saved() || left.empty()) return done(std::move(saved));
    drop_entries(context, log, left, [done, saved](const auto&) { done(saved); });
  };
  if (read.summary.trash.empty()) return context.storage.save(save, std::move(on_saved));
  drop_entries(context, save.log, read.summary.trash, [&context, save, on_saved, done](const Result<Nothing>& dropped) {
    dropped ? context.storage.save(save, on_saved) : done(dropped.error());
  });
}

}  // namespace ramen::shared
