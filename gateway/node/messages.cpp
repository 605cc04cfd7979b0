#include "gateway/node/messages.hpp"

#include <memory>

#include "core/notes.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/join.hpp"
#include "protocol/fate_json.hpp"

namespace ramen {

/// Adds up the answers of all loops that may know something.
template <class Sum>
void Messages::ask_loops(const PerLoop<Messages>::Call<Sum>& call, Sum start, Done<Sum> done) {
  if (store_.knows_all_messages()) return call(*this, std::move(done));
  const auto sum = std::make_shared<Sum>(std::move(start));
  const Join join([sum, done = std::move(done)](const std::optional<Error>& error) {
    done(error ? Result<Sum>(*error) : std::move(*sum));
  });
  for (std::size_t i = 0; i < all_.size(); ++i) join.add();
  all_.ask_all<Sum>(loop_, call, [sum, join](const Result<Sum>& part) {
    if (part) sum->add(*part);
    join.finish(part);
  });
  join.finish();
}

void Messages::read_fates(const FateQuery& query, Done<Fates> done) {
  const auto call = [query](Messages& owner, Done<Fates> read) { owner.store_.read_fates(query, std::move(read)); };
  if (query.topic.empty()) return all_.ask<Fates>(loop_, query.user, call, std::move(done));
  ask_loops<Fates>(call, {query, time_now()}, std::move(done));
}

/// A search may go through all that the store has, so one loop makes them all, one at a time.
void Messages::find_recipients(const MessageId& id, Done<RecipientSearch> done) {
  const auto call = [id](Messages& owner, const Done<RecipientSearch>& found) {
    const auto finish = [&owner, found](Result<RecipientSearch> result) {
      owner.searches_.finish("");
      found(std::move(result));
    };
    if (!owner.searches_.add("", [&owner, id, finish] { owner.search(id, finish); }))
      throw Error(Status::too_many, "too_many_reads", "too many searches for a message are waiting");
  };
  all_.ask<RecipientSearch>(loop_, "", call, std::move(done));
}

/// The records come last, so that a message which ends meanwhile is found in one of the two steps.
void Messages::search(const MessageId& id, const Done<RecipientSearch>& done) {
  const auto call = [id](Messages& each, Done<RecipientSearch> found) {
    each.store_.find_pending(id, std::move(found));
  };
  ask_loops<RecipientSearch>(call, {id}, [this, done](Result<RecipientSearch> pending) {
    if (!pending) return done(pending.error());
    store_.find_recorded(std::move(*pending), [this, done](Result<RecipientSearch> found) {
      found ? leave_out_erased(std::move(*found), done) : done(found.error());
    });
  });
}

/// So that each user who is named has a fate.
void Messages::leave_out_erased(RecipientSearch found, Done<RecipientSearch> done) {
  const auto users = std::exchange(found.users, {});
  const auto known = std::make_shared<RecipientSearch>(std::move(found));
  const Join join([known, done = std::move(done)](const std::optional<Error>& error) {
    if (error) return done(*error);
    known->users.empty() && known->topic.empty() ? done(unknown_message(known->id)) : done(std::move(*known));
  });
  for (const auto& user : users) {
    join.add();
    read_fates({.user = user, .id = known->id, .is_brief = true}, [known, user, join](const Result<Fates>& fates) {
      if (fates && !fates->messages().empty()) known->users.insert(user);
      join.finish(fates);
    });
  }
  join.finish();
}

void Messages::find(const FateQuery& query, Done<Fates> done) {
  read_fates(query, [done = std::move(done)](Result<Fates> fates) {
    fates && fates->messages().empty() ? done(unknown_message(*fates)) : done(std::move(fates));
  });
}

/// A repeat makes another note, which finishes the job if the first failed.
void Messages::withdraw(FateQuery query, Done<Nothing> done) {
  query.is_brief = true;
  find(query, [this, done = std::move(done)](const Result<Fates>& found) {
    if (!found) return done(found.error());
    const FateQuery& asked = found->query();
    Publication note{
        make_note(MessageKind::withdrawal, found->messages().begin()->first, asked.topic, 0, time_now()), {}, {}};
    if (asked.topic.empty()) note.users.push_back(asked.user);
    store_.publish({std::move(note)}, [done](const auto& ids) { done(ids ? Result(Nothing()) : ids.error()); });
  });
}

}  // namespace ramen
