#include "gateway/services/triggers/stream_reader.hpp"

#include "gateway/base/clock.hpp"
#include "gateway/base/join.hpp"
#include "gateway/base/log.hpp"
#include "gateway/config/redis_url.hpp"

namespace ramen {
namespace {

using redis::Command;
using redis::Reply;

std::uint64_t first_number_of(std::string_view entry_id) {
  return parse_unsigned(entry_id.substr(0, entry_id.find('-'))).value_or(0);
}

/// An entry's id starts with its time in milliseconds, as a UUIDv7 does.
MessageId id_of_entry(std::string_view stream, std::string_view entry_id) {
  constexpr std::uint64_t version = 0x7000;
  return MessageId{first_number_of(entry_id) << 16U | version, 0}.derived(joined_key({stream, entry_id}));
}

/// A producer may choose its own ids. One that would be before 2001, or in the future, is no time.
Time time_of_entry(std::string_view entry_id, Time now) {
  const std::uint64_t milliseconds = first_number_of(entry_id);
  const bool is_time = milliseconds >= 1'000'000'000'000 &&
                       std::cmp_less(milliseconds, now.time_since_epoch() / std::chrono::milliseconds(1));
  return is_time ? Time(std::chrono::milliseconds(milliseconds)) : now;
}

}  // namespace

StreamReader::StreamReader(Loop& loop, const Settings& settings, const StoreBackend& store,
                           std::shared_ptr<const Rule> rule, OnEntry on_entry)
    : store_(store),
      rule_(std::move(rule)),
      on_entry_(std::move(on_entry)),
      client_(loop, parse_redis_url(rule_->stream_redis, settings)) {}

void StreamReader::tick(Instant now, bool is_wanted) {
  is_wanted_ = is_wanted;
  has_backlog_ = has_backlog_ || !is_wanted;
  if (!is_busy_ && now >= next_try_) next();
}

void StreamReader::next() {
  is_busy_ = false;
  if (!has_group_) return create_group();
  if (is_wanted_) instant_now() >= next_claim_ ? claim_abandoned() : read();
}

void StreamReader::call(Command command, std::function<void(Reply)> then) {
  is_busy_ = true;
  client_.call(rule_->stream, std::move(command), [this, then = std::move(then)](const Result<Reply>& reply) {
    has_started_ = true;
    if (reply) {
      if (std::exchange(is_failing_, false)) log::info("trigger {} reads its stream again", excerpt(rule_->name));
      return then(*reply);
    }
    if (!std::exchange(is_failing_, true)) {
      log::error("trigger {} cannot read its stream: {}", excerpt(rule_->name), reply.error().message);
    }
    is_busy_ = has_group_ = false;
    has_backlog_ = true;
    next_try_ = instant_now() + std::chrono::milliseconds(500);
  });
}

void StreamReader::create_group() {
  call(Command("XGROUP", "CREATE", rule_->stream, rule_->stream_group, group_start_, "MKSTREAM"), [this](Reply) {
    has_group_ = true;
    if (group_start_ == "$") group_start_ = "0";
    next();
  });
}

/// The consumer is named after the store, so only a store that is gone leaves entries to another.
void StreamReader::claim_abandoned() {
  const std::string consumer = store_.identity();
  call(Command("XAUTOCLAIM", rule_->stream, rule_->stream_group, consumer, "10000", claim_cursor_, "JUSTID"),
       [this](Reply claimed) {
         claim_cursor_ = claimed[0].text();
         has_backlog_ = has_backlog_ || claimed[1].size() > 0;
         if (claim_cursor_ == "0-0") next_claim_ = instant_now() + std::chrono::seconds(5);
         next();
       });
}

void StreamReader::read() {
  Command command("XREADGROUP", "GROUP", rule_->stream_group, store_.identity(), "COUNT", "200");
  command.add("BLOCK", "1000", "STREAMS", rule_->stream, has_backlog_ ? "0" : ">");
  call(std::move(command), [this](Reply streams) { on_entries(streams[0][1]); });
}

void StreamReader::on_entries(Reply entries) {
  if (entries.size() == 0) {
    has_backlog_ = false;
    return next();
  }
  Command ack("XACK", rule_->stream, rule_->stream_group);
  for (const Reply entry : entries) ack.add(entry[0].text());
  group_start_ = entries[entries.size() - 1][0].text();
  const Join join(lifetime_.guard([this, ack](const auto&) { call(ack, [this](Reply) { next(); }); }));

  for (const Reply entry : entries) {
    const std::string_view id = entry[0].text();
    Entry read{id, {}, id_of_entry(rule_->stream, id), time_of_entry(id, time_now())};
    for (std::size_t i = 0; i < entry[1].size(); i += 2)
      read.fields.emplace_back(entry[1][i].text(), entry[1][i + 1].text());
    if (read.fields.empty()) continue;  // It was deleted after it was read.
    on_entry_(read, join);
  }
  join.finish();
}

}  // namespace ramen
