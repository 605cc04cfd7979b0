#include "gateway/store/redis/storage.hpp"

#include "core/internal_users.hpp"
#include "gateway/store/shared/context.hpp"

namespace ramen {
namespace {

using packing::milliseconds_of;
using packing::pack;
using redis::Command;
using redis::Reply;

constexpr Duration claim_time = std::chrono::seconds(30);
constexpr std::size_t hold_token_bytes = 16;

redis::Safety safety_of(shared::Safety safety) {
  if (safety == shared::Safety::replica_if_able) return redis::Safety::replica_if_able;
  return safety == shared::Safety::replica ? redis::Safety::replica : redis::Safety::primary;
}

std::optional<Time> due_in(std::uint64_t number) {
  return number == 0 ? std::nullopt : std::optional(packing::time_of(number));
}

shared::Appended appended_in(Reply reply) {
  constexpr auto id_bytes = shared::entry_header_at - shared::entry_id_at;
  std::string_view news = reply.text();
  shared::Appended appended{reply.integer() == 1 || !news.empty(), {}, 0, {}};
  appended.due = due_in(packing::take_number(news));
  appended.fullness = packing::take_double(news);
  appended.is_unread = packing::take_number(news) > 0;
  for (; !news.empty(); news.remove_prefix(id_bytes)) {
    const std::size_t index = packing::take_number(news);
    appended.repeats.emplace_back(index, shared::decode_id(news));
  }
  return appended;
}

shared::Saved saved_in(Reply reply) {
  return {static_cast<shared::Saved::Outcome>(reply[0].count()), due_in(reply[1].count()), reply[2].count()};
}

/// A queue's is no user's.
std::uint64_t owner_number(std::string_view user) {
  return packing::checked_owner(scrambled(stable_hash(user))) ^ (is_queue(user) ? 1U : 0U);
}

std::string hold_name(std::string_view user, std::uint64_t token) {
  return fmt::format("{:0{}x}{}", token, hold_token_bytes, user);
}

/// It has one entry, or none.
shared::Notice take_notice(std::string_view& bytes) {
  shared::Notice notice;
  for (Position* field : {&notice.born, &notice.previous, &notice.first}) *field = packing::take_number(bytes);
  notice.entries = bytes.substr(0, shared::entry_bytes(bytes));
  bytes.remove_prefix(notice.entries.size());
  return notice;
}

/// What a channel has before the entries that are only announced. No log is born then.
const std::string announcement = pack(packing::highest);

std::string letters_of(std::string_view loop) {
  return std::string("loop:").append(loop);
}

}  // namespace

/// A key's lifetime is renewed only once a tenth of it has passed.
Duration room_lifetime(const Settings& settings) {
  return settings.redis_room_ttl ? *settings.redis_room_ttl * 10 / 9 : shared::lasting_lifetime;
}

Duration format_lifetime(const Settings& settings) {
  return std::max(settings.redis_room_ttl ? *settings.redis_room_ttl * 2 : shared::lasting_lifetime,
                  shared::log_lifetime(settings.limits, settings.redis_lease));
}

Command hold_command(const RedisContext& context, const std::string& key, Duration lifetime, std::string_view user,
                     std::uint64_t token) {
  return std::move(
      context.function("hold", key, lifetime).add(pack(owner_number(user), is_internal(user)), hold_name(user, token)));
}

Command schedule_command(const RedisContext& context, const std::string& key, Duration lifetime,
                         const shared::DueNames& names) {
  Command command = context.function("schedule", key, lifetime).add("LT");
  for (const auto& [due, name] : names) command.add(milliseconds_of(due), name);
  return command;
}

RedisStorage::RedisStorage(RedisContext& context, RedisMemory& memory)
    : context_(context),
      memory_(memory),
      witness_(context, [this] { listener_->on_new_run(); }),
      channels_(context.loop, context.client,
                {[this](auto channel, auto text) { on_message(channel, text); },
                 [this](auto channel) { on_subscribed(channel); },
                 [this](auto channel, const Error& error) { on_lost(channel, error); }}),
      log_lifetime_(shared::log_lifetime(context.settings.limits, context.settings.redis_lease)) {
  channels_.subscribe(context.layout.channel(letters_of(context.loop_id)));
}

/// Only its holds keep a topic's log.
Duration RedisStorage::lifetime_of(std::string_view log) const {
  return shared::is_user_log(log) || shared::subject_of(log) == loss_topic ? log_lifetime_ : Duration();
}

/// While a slot moves, its listeners are on the old node, and a key may be on the new. They are then told to read it.
void RedisStorage::write(const std::string& key, Command command, shared::Safety safety, bool is_witnessed,
                         redis::OnReply done) {
  if (is_witnessed) witness_.count_write(key, safety_of(safety));
  if (context_.client.is_single_server())
    return context_.client.call(key, std::move(command), std::move(done), safety_of(safety));
  auto on_reply = [this, key, done = std::move(done)](const Result<Reply>& reply) {
    if (!reply || !context_.client.was_asked()) return done(reply);
    context_.client.call(key, Command("SPUBLISH", key, pack(Position{0}, packing::highest, Position{0})),
                         [done, kept = context_.client.keep_reply()](const Result<Reply>& told) {
                           done(told ? Result(Reply(kept.get())) : told);
                         });
  };
  context_.client.call(key, std::move(command), std::move(on_reply), safety_of(safety));
}

/// On a single server, what one turn has for several logs goes in one call, which spares each a fifth of its cost.
void RedisStorage::append(const shared::Append& append, Done<shared::Appended> done) {
  if (appends_ && (appends_->safety != append.safety || appends_->may_pass_limit != append.may_pass_limit))
    send_appends();
  const Duration lifetime = append.is_lasting      ? shared::lasting_lifetime
                            : append.needs_no_hold ? log_lifetime_
                                                   : Duration();
  const std::string facts =
      pack(append.items.size(), append.first_expiry, idempotency_window, lifetime, append.has_receipts) +
      static_cast<char>(append.retaining);
  if (appends_) {
    appends_->arguments.add(facts);
  } else {
    appends_ = std::make_shared<Appends>(Appends{Command(facts), append.safety, append.may_pass_limit});
    if (is_one_stream()) context_.loop.post([this] { send_appends(); });
  }
  const std::size_t before = appends_->arguments.bytes();
  for (const auto& [scope, entry] : append.items) appends_->arguments.add(scope, entry);
  const std::size_t bytes = appends_->arguments.bytes() - before + append.items.size() * shared::entry_overhead;
  appends_->keys.push_back(context_.layout.key(append.log));
  appends_->waiters.emplace_back(memory_.start_write(bytes), std::move(done));
  appends_->entries += append.items.size();
  const bool is_full = appends_->entries >= 64 || appends_->arguments.bytes() >= 64 * kib;
  if (!is_one_stream() || (is_full && !append.joins_next)) send_appends();
}

void RedisStorage::send_appends() {
  const std::shared_ptr<Appends> sent = std::move(appends_);
  if (!sent) return;
  Command command = context_.function(sent->may_pass_limit ? "append_event" : "append", sent->keys);
  command.add_all(std::exchange(sent->arguments, Command("")));
  const auto on_reply = [this, sent](const Result<Reply>& replies) {
    if (replies) context_.saw_position((*replies)[0].count());
    for (std::size_t i = 0; i < sent->keys.size(); ++i) {
      const auto& [bytes, done] = sent->waiters[i];
      shared::Appended appended = appended_in(replies ? (*replies)[1][i] : Reply());
      memory_.finish_write(bytes, !replies || appended.is_held);
      // Most events find no hold, and write nothing that could be lost.
      if (sent->may_pass_limit && appended.is_held) witness_.count_write(sent->keys[i], redis::Safety::replica_if_able);
      done(replies ? Result(std::move(appended)) : replies.error());
    }
  };
  write(sent->keys.front(), std::move(command), sent->safety, !sent->may_pass_limit, on_reply);
}

void RedisStorage::read(const shared::Read& read, Done<shared::Page> done) {
  const std::string key = context_.layout.key(read.log);
  const auto head_in = [this](Reply bytes) {
    const shared::LogHead head = packing::Head(bytes.text(), time_now()).log;
    context_.saw_position(head.last);
    return head;
  };
  if (!read.wants_summary && read.walk_from == 0 && read.positions.empty()) {
    return context_.client.call(key, Command("HGET", key, "head"), reading(std::move(done), [head_in](Reply reply) {
                                  return shared::Page{head_in(reply), false, {}, {}, 0, 0, {}};
                                }));
  }
  const auto page_in = [head_in](Reply reply) {
    shared::Page page{
        head_in(reply[0]), !reply[1].is_null(), reply[1].text(), {}, reply[3].count(), reply[4].count(), {}};
    for (const Reply device : reply[2])
      page.devices.push_back({std::string(device[0].text()), std::string(device[1].text())});
    for (std::size_t i = 5; i < reply.size(); ++i) {
      std::string_view bytes = reply[i].text();
      const shared::Notice notice = take_notice(bytes);
      page.entries.emplace_back(notice.first, notice.entries);
    }
    return page;
  };
  const auto on_page = [this, key, page_in, done = std::move(done)](const Result<Reply>& reply) {
    reply ? read_devices(key, page_in(*reply), done) : done(reply.error());
  };
  context_.call(
      "read", key, {}, on_page,
      pack(read.wants_summary, read.version.value_or(packing::highest), read.walk_from, read.after, read.payload_bytes),
      pack(read.positions));
}

/// Reads those that did not fit in the page. One that has gone meanwhile makes any save of that version a conflict.
void RedisStorage::read_devices(const std::string& key, shared::Page page, const Done<shared::Page>& done) {
  const auto is_missing = [](const shared::StoredDevice& device) { return device.bytes.empty(); };
  if (std::ranges::none_of(page.devices, is_missing)) return done(std::move(page));
  const auto whole = std::make_shared<shared::Page>(std::move(page));
  const Join join([whole, is_missing, done, kept = context_.client.keep_reply()](const std::optional<Error>& error) {
    std::erase_if(whole->devices, is_missing);
    done(error ? Result<shared::Page>(*error) : std::move(*whole));
  });
  for (shared::StoredDevice& device : whole->devices) {
    if (!is_missing(device)) continue;
    join.add();
    context_.client.call(key, Command("HGET", key, "d" + device.id), [&device, join](const Result<Reply>& bytes) {
      if (bytes) device.bytes = bytes->text();
      join.finish(bytes);
    });
  }
  join.finish();
}

void RedisStorage::save(const shared::DeviceSave& save, Done<shared::Saved> done) {
  const std::string key = context_.layout.key(save.log);
  Command command = context_.function("save_device", key, log_lifetime_);
  command.add(pack(save.due, save.trash_weight, save.tidied_to), save.device.id, save.lease, save.device.bytes,
              pack(std::span(save.trash)));
  write(key, std::move(command), save.safety, save.safety == shared::Safety::replica,
        reading(std::move(done), saved_in));
}

void RedisStorage::save(const shared::LogSave& save, Done<shared::Saved> done) {
  static const shared::LogSave::Summary none;
  const std::string key = context_.layout.key(save.log);
  const auto& summary = save.summary ? *save.summary : none;
  Command command =
      context_.function("save_log", key, save.is_lasting ? shared::lasting_lifetime : lifetime_of(save.log));
  command.add(pack(save.version, save.due, summary.as_of, summary.size, summary.added, summary.has_receipts,
                   summary.has_waiting, summary.retains),
              summary.bytes, pack(std::span(save.trash)));
  for (const auto& [old_tag, stored] : save.devices) command.add(stored.id, old_tag, stored.bytes);
  write(key, std::move(command), save.safety, save.safety != shared::Safety::primary,
        reading(std::move(done), [this, key](Reply reply) {
          if (reply[3].integer() == 1) forget_keys(key);
          return saved_in(reply);
        }));
}

void RedisStorage::forget_keys(const std::string& key) {
  write(key, std::move(context_.function("drop", key).add("")), shared::Safety::primary, false,
        [this, key](const Result<Reply>& has_more) {
          if (has_more && has_more->integer() == 1) forget_keys(key);
        });
}

void RedisStorage::drop(const std::string& log, std::span<const Position> positions, Done<Nothing> done) {
  const std::string key = context_.layout.key(log);
  write(key, std::move(context_.function("drop", key).add(pack(positions))), shared::Safety::primary, false,
        reading(std::move(done), [](Reply) { return Nothing(); }));
}

void RedisStorage::announce(const std::string& log, std::string_view entries, Done<Nothing> done) {
  const std::string channel = context_.layout.channel(log);
  context_.client.call(channel, Command("SPUBLISH", channel, std::string(announcement).append(entries)),
                       reading(std::move(done), [](Reply) { return Nothing(); }));
}

void RedisStorage::hold(const std::string& log, std::string_view user, std::uint64_t token, shared::Safety safety,
                        Done<Position> done) {
  const std::string key = context_.layout.key(log);
  write(key, hold_command(context_, key, log_lifetime_, user, token), safety, true,
        reading(std::move(done), [](Reply born) { return born.count(); }));
}

void RedisStorage::unhold(const std::string& log, std::string_view user, std::uint64_t token, Done<Nothing> done) {
  const std::string key = context_.layout.key(log);
  write(key,
        std::move(context_.function("unhold", key)
                      .add(pack(owner_number(user), is_internal(user), longest_ttl(context_.settings.limits)),
                           hold_name(user, token))),
        shared::Safety::primary, false, reading(std::move(done), [](Reply) { return Nothing(); }));
}

/// A cursor means something only to the node that gave it, so it names that node.
void RedisStorage::read_holds(const std::string& log, const std::string& cursor, Done<HoldPage> done) {
  const std::string key = context_.layout.key(log);
  const auto page_in = [this, cursor](Reply reply) {
    const std::string node = " " + context_.client.answering()->address.text();
    if (!cursor.empty() && !cursor.ends_with(node)) return HoldPage{"0" + node, {}};
    HoldPage page{reply[0].text() == "0" ? "" : std::string(reply[0].text()) + node, {}};
    for (std::size_t i = 0; i < reply[1].size(); i += 2)
      page.users.emplace_back(reply[1][i].text().substr(1 + hold_token_bytes));
    return page;
  };
  const std::string pattern = "h" + std::string(hold_token_bytes, '?') + "*";
  context_.client.call(key,
                       Command("HSCAN", key, cursor.empty() ? "0" : cursor.substr(0, cursor.find(' ')), "MATCH",
                               pattern, "COUNT", "128"),
                       reading(std::move(done), page_in));
}

void RedisStorage::claim_key(const std::string& scope, const std::string& value, bool replaces, shared::Safety safety,
                             Done<std::string> done) {
  const std::string key = context_.layout.key("key", scope);
  const auto window = static_cast<std::uint64_t>(idempotency_window / std::chrono::milliseconds(1));
  context_.client.call(
      key,
      replaces ? Command("SET", key, value, "XX", "KEEPTTL") : Command("SET", key, value, "NX", "GET", "PX", window),
      reading(std::move(done), [](Reply first) { return std::string(first.text()); }), safety_of(safety));
}

void RedisStorage::listen(const std::string& log, bool listens) {
  listens ? channels_.subscribe(context_.layout.channel(log)) : channels_.unsubscribe(context_.layout.channel(log));
}

void RedisStorage::send(std::string_view loop, const std::string& letter, Done<bool> done) {
  const std::string channel = context_.layout.channel(letters_of(loop));
  context_.client.call(channel, Command("SPUBLISH", channel, letter),
                       reading(std::move(done), [](Reply listeners) { return listeners.integer() > 0; }));
}

/// Most messages to an idle user bring its log forward, so those go together. A loop's own agenda must keep its order.
void RedisStorage::schedule(const std::string& agenda, std::string_view name, Time due, Move move) {
  if (move == Move::earlier && due != never && !agenda.starts_with(shared::Context::agenda_of_loop(""))) {
    auto& gathered = unscheduled_[agenda];
    gathered.emplace_back(due, name);
    if (gathered.size() == most_scheduled) flush_agendas();
    return;
  }
  const std::string key = context_.layout.key("agenda", agenda);
  if (due == never) return context_.client.call(key, Command("ZREM", key, name), {});
  context_.call("schedule", key, log_lifetime_, {}, move == Move::earlier ? "LT" : "CH", milliseconds_of(due), name);
}

void RedisStorage::flush_agendas() {
  for (const auto& [agenda, gathered] : std::exchange(unscheduled_, {})) {
    const std::string key = context_.layout.key("agenda", agenda);
    context_.client.call(key, schedule_command(context_, key, log_lifetime_, gathered), {});
  }
}

void RedisStorage::schedule_safely(const std::string& agenda, const shared::DueNames& names, shared::Safety safety,
                                   Done<Nothing> done) {
  const std::string key = context_.layout.key("agenda", agenda);
  context_.client.call(key, schedule_command(context_, key, log_lifetime_, names),
                       reading(std::move(done), [](Reply) { return Nothing(); }), safety_of(safety));
}

void RedisStorage::claim_due(const std::string& agenda, Done<std::vector<std::string>> done) {
  const auto names_in = [](Reply reply) {
    std::vector<std::string> names;
    for (const Reply name : reply) names.emplace_back(name.text());
    return names;
  };
  context_.call(
      "claim_due", context_.layout.key("agenda", agenda), {}, reading(std::move(done), names_in),
      milliseconds_of(time_now() + (agenda == shared::fallback_agenda ? std::chrono::seconds(2) : claim_time)));
}

void RedisStorage::settle_claim(const std::string& agenda, std::string_view name, bool is_finished) {
  schedule(agenda, std::string("!").append(name), is_finished ? never : time_now() + claim_time, Move::anywhere);
}

void RedisStorage::on_message(std::string_view channel, std::string_view text) {
  const std::string name(context_.layout.name_in_channel(channel));
  if (name.starts_with("room:")) return room_listener_.on_message(name, text);
  if (name.starts_with("loop:")) {
    last_letter_ = instant_now();
    if (!text.empty()) listener_->on_letter(text);
    return;
  }
  if (text.starts_with(announcement)) return listener_->on_announced(name, text.substr(announcement.size()));
  while (!text.empty()) {
    const shared::Notice notice = take_notice(text);
    context_.saw_position(notice.first);
    listener_->on_notice(name, notice);
  }
}

void RedisStorage::on_subscribed(std::string_view channel) {
  const std::string name(context_.layout.name_in_channel(channel));
  if (name.starts_with("room:")) return room_listener_.on_subscribed(name);
  if (!name.starts_with("loop:")) return listener_->on_listening(name);
  last_letter_ = instant_now();
  listener_->on_letters_missed();
}

void RedisStorage::on_lost(std::string_view channel, const Error& error) {
  const std::string name(context_.layout.name_in_channel(channel));
  if (shared::is_user_log(name) || shared::is_topic_log(name)) listener_->on_deaf(name, error);
  if (name.starts_with("loop:")) listener_->on_letters_lost();
}

}  // namespace ramen
