#include "gateway/store/redis/user_calls.hpp"

#include "gateway/base/clock.hpp"
#include "gateway/store/redis/values.hpp"
#include "protocol/event_json.hpp"

namespace ramen {

using redis::Reply;

void UserCalls::call(const std::string& user, redis::Command command, redis::OnReply done, redis::Safety safety) {
  auto on_reply = [this, user, done = std::move(done)](const Result<Reply>& answer) {
    if (answer) {
      read_notes(user, (*answer)[1]);
      MailboxStats& stats = context_.stats.mailboxes;
      const Reply left = (*answer)[2];
      for (std::size_t i = 0; i < left.size(); i += 2) {
        ++stats.by_fate.at(left[i].count());
        if (static_cast<Fate>(left[i].count()) == Fate::acked)
          stats.ack_latency.record(Duration(left[i + 1].integer()));
      }
    }
    if (done) done(answer ? Result((*answer)[0]) : answer);
  };
  context_.client.call(context_.layout.user(user), std::move(command), std::move(on_reply), safety);
}

void UserCalls::index(const std::string& user, std::string_view topic, std::string_view token, const Join& join) {
  const std::string key = context_.layout.topic(topic);
  context_.client.call(key, context_.layout.function("index", key).add(std::string(token) + user), join.step(),
                       redis::Safety::replica);
}

void UserCalls::read_notes(const std::string& user, Reply notes) {
  std::vector<Publication> events;
  std::vector<std::uint64_t> receipts;
  const auto add_event = [&](const Event& event) {
    const Time now = time_now();
    events.push_back(event_publication(event, context_.ids.next(now), now));
  };

  for (const Reply note : notes) {
    const auto kind = note[0].text();
    if (kind == "reached") {
      wakes_.send(note[1].text(), Wakes::Cause::messages);
      context_.stats.mailboxes.depth.record(note[2].count());
    } else if (kind == "due") {
      context_.call("schedule", context_.layout.agenda(stable_hash(user)), {}, note[1].count(), user);
    } else if (kind == "missed") {
      context_.expired_in_queues[user] += note[1].count();
    } else if (kind == "check") {
      wakes_.send(note[1].text(), Wakes::Cause::ownership);
    } else if (kind == "unindex") {
      context_.call("unindex", context_.layout.topic(note[1].text()), {}, std::string(note[2].text()) + user);
    } else if (kind == "renew") {
      renew(user, note);
    } else if (kind == "receipt") {
      add_event(redis_values::read_receipt(user, note));
      receipts.push_back(note[1].count());
      events.back().idempotency_key =
          joined_key({user, note[3].text(), note[4].text(), note[5].text().substr(0, redis_values::id_bytes)});
    } else {
      add_event(redis_values::read_presence(user, note));
    }
  }

  if (events.empty()) return;
  publish_events_(std::move(events), [this, user, receipts](const auto& published) {
    if (!published || receipts.empty()) return;
    redis::Command confirm = function("confirm_receipts", user);
    for (const auto number : receipts) confirm.add(number);
    call(user, std::move(confirm), {});
  });
}

void UserCalls::renew(const std::string& user, Reply note) {
  const Join join([this, user, confirm = function("confirm_renewed", user).add(note[1].text(), note[2].count())](
                      const std::optional<Error>& error) {
    if (!error) call(user, confirm, {});
  });
  for (const Reply member : note[3]) index(user, member[0].text(), member[1].text(), join);
  join.finish();
}

}  // namespace ramen
