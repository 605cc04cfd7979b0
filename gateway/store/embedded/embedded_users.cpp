// The part of `EmbeddedStore` that is about a user as a whole: grants, revocations, fates, fallbacks and erasing.

#include "core/store_errors.hpp"
#include "gateway/store/embedded/embedded_store.hpp"
#include "gateway/store/embedded/record_tables.hpp"

namespace ramen {

void EmbeddedStore::change_grants(const GrantChange& change, Done<TopicSet> done) {
  take_notices();
  auto grants = attempt([&] { return shard_.change_grants(change, host_.now()); });
  if (!grants || change.kind == TopicChange::Kind::read) return defer_answer(std::move(done), std::move(grants));
  answer_when_saved(change.user, std::move(done), std::move(*grants));
}

/// A room's sockets do not outlive the process.
void EmbeddedStore::keep_revocation(const Revocation& revocation, Done<Nothing> done) {
  if (!options_.saved || revocation.is_for_rooms()) return defer_answer(std::move(done), Nothing());
  job().records.push_back(RecordTables::record_of(revocation));
  job().saves.push_back({});
  waiters_.saves.push_back(std::move(done));
}

void EmbeddedStore::read_fates(const FateQuery& query, Done<Fates> done) {
  take_notices();
  const Time now = host_.now();
  Fates fates(query, now);
  shard_.read_pending(fates, now);
  job().fate_reads.push_back({std::move(fates)});
  waiters_.fate_reads.push_back(std::move(done));
}

/// It then hands in its records, so that they have a message which has ended here meanwhile.
void EmbeddedStore::scan_logs(RecipientSearch found, Shard::LogScan scan, const Done<RecipientSearch>& done) {
  take_notices();
  if (!shard_.find_pending(found, scan))
    return at_tick_.push_back([this, found, scan, done] { scan_logs(found, scan, done); });
  search_fates({.found = std::move(found), .is_done = true}, done);
}

void EmbeddedStore::search_fates(FateBook::Search search, const Done<RecipientSearch>& done) {
  job().fate_searches.push_back({std::move(search)});
  waiters_.fate_searches.emplace_back([this, done](Result<FateBook::Search> step) {
    if (!step) return done(step.error());
    step->is_done ? done(std::move(step->found)) : search_fates(std::move(*step), done);
  });
}

/// While the disk fails an event could be lost, so they wait.
void EmbeddedStore::fall_back() {
  if (commit_queue_.health_error()) return;
  for (const auto& user : shard_.fall_back(host_.now())) {
    if (options_.saved) shard_.save(user, job().records);
  }
}

/// The scrub follows a save, by which time no read of payloads still keeps the user's messages.
void EmbeddedStore::erase(const std::string& user, Done<Nothing> done) {
  take_notices();
  shard_.erase(user, host_.now());
  answer_when_saved<Nothing>(
      user,
      [this, user, done = std::move(done)](const Result<Nothing>& saved) {
        if (!saved) return done(saved);
        checkpoint_all(false);
        scrub(user, host_.now() + std::chrono::seconds(30), done);
      },
      Nothing());
}

void EmbeddedStore::scrub(const std::string& user, Time deadline, const Done<Nothing>& done) {
  job().scrubs.push_back({user});
  waiters_.scrubs.emplace_back([this, deadline, done](const Result<bool>& is_done) {
    if (!is_done || *is_done) return done(is_done ? Result(Nothing()) : is_done.error());
    if (host_.now() < deadline) return at_tick_.push_back([this, deadline, done] { scrub("", deadline, done); });
    done(
        Error(Status::unavailable, "erase_unfinished",
              "the user is erased, but the store's files have yet to be wiped, perhaps since a backup is reading them; "
              "repeat the request"));
  });
}

}  // namespace ramen
