#include "gateway/node/messages.hpp"

#include <memory>

#include "core/notes.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/join.hpp"
#include "protocol/fate_json.hpp"

namespace ramen {

void Messages::read_fates(const FateQuery& query, Done<Fates> done) {
  const auto call = [query](Messages& owner, Done<Fates> read) { owner.store_.read_fates(query, std::move(read)); };
  if (query.topic.empty()) return all_.ask<Fates>(loop_, query.user, call, std::move(done));
  if (store_.knows_all_topics()) return call(*this, std::move(done));

  const auto sum = std::make_shared<Fates>(query, time_now());
  const Join join([sum, done = std::move(done)](const std::optional<Error>& error) {
    done(error ? Result<Fates>(*error) : std::move(*sum));
  });
  for (std::size_t i = 0; i < all_.size(); ++i) join.add();
  all_.ask_all<Fates>(loop_, call, [sum, join](const Result<Fates>& part) {
    if (part) sum->add(*part);
    join.finish(part);
  });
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
