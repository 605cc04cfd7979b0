#include "gateway/store/redis/census.hpp"

#include <algorithm>

namespace ramen {

using redis::Reply;

void RedisCensus::tick(Instant now, bool is_leader) {
  if (readings_.is_due(now)) read_totals();
  if (is_scanning_) return;
  if (!is_leader || (round_ && round_->has_failed)) round_.reset();
  if (!is_leader || (!round_ && now < next_round_)) return;
  if (!round_) {
    next_round_ = now + std::chrono::seconds(2);
    started_ = now;
    round_.emplace(Round{});
    for (const redis::Slot slot : context_.client.slot_of_each_primary()) round_->scans.push_back({slot});
  }
  is_scanning_ = true;
  const Join join([this](const std::optional<Error>& error) {
    is_scanning_ = false;
    round_->has_failed = error.has_value();
    if (error && errors_.is_due(instant_now())) log::warn("Redis's keys cannot be counted: {}", error->message);
    if (!error && std::ranges::all_of(round_->scans, &Scan::is_done)) finish_round();
  });
  for (Scan& each : round_->scans) {
    if (!each.is_done) scan(each, join);
  }
  join.finish();
}

void RedisCensus::read_totals() {
  const std::string key = context_.layout.key("totals");
  context_.client.call(key, redis::Command("GET", key), [this](const Result<Reply>& reply) {
    if (!reply) return;
    std::string_view bytes = reply->text();
    totals_.devices = packing::take_number(bytes);
    totals_.messages = packing::take_number(bytes);
  });
}

/// A cursor means something only to the node that gave it.
void RedisCensus::scan(Scan& scan, const Join& join) {
  const auto on_page = [this, &scan, join](const Result<Reply>& page) {
    const redis::Node* node = context_.client.answering();
    if (!page || (scan.giver && scan.giver != node))
      return join.finish(page ? store_unavailable("a primary has changed") : page);
    scan.giver = node;
    scan.cursor = (*page)[0].text();
    scan.is_done = scan.cursor == "0";
    for (const Reply key : (*page)[1]) {
      const std::string log(context_.layout.name_in_key(key.text()));
      if (!shared::is_user_log(log) && !shared::is_topic_log(log)) continue;
      join.add();
      context_.client.call(key.text(), redis::Command("HGET", key.text(), "head"),
                           [this, log, join](const Result<Reply>& head) {
                             if (head && !head->is_null()) count(log, packing::Head(head->text()));
                             join.finish(head);
                           });
    }
    join.finish();
  };
  join.add();
  context_.client.call(scan.slot,
                       redis::Command("SCAN", scan.cursor, "MATCH", context_.layout.pattern_of_keys(), "COUNT", "200"),
                       on_page);
}

void RedisCensus::count(const std::string& log, const packing::Head& head) {
  if (shared::is_user_log(log) && !is_queue(shared::subject_of(log))) round_->totals.devices += head.log.readers;
  if (log != shared::topic_log(loss_topic)) round_->totals.messages += head.log.count;
  if (head.log.due < time_now() - std::chrono::seconds(2)) store_.context().schedule(log, head.log.due);
  if (head.owner != 0 && head.log.size > 0 && memory_.is_half_full())
    round_->owned[head.owner].emplace(head.log.size, log);
}

/// Anyone may subscribe, and so make Redis keep what it would not have taken. The largest logs overflow first.
void RedisCensus::finish_round() {
  for (const auto& [owner, logs] : round_->owned) {
    std::uint64_t size = 0;
    for (const auto& [bytes, log] : logs) {
      size += bytes;
      if (size > memory_.all_bytes() / 4) store_.sweeper().empty_topic(log, [](const auto&) {});
    }
  }
  const Instant now = instant_now();
  next_round_ = std::max(next_round_, now + std::min<Instant::duration>(4 * (now - started_), std::chrono::minutes(1)));
  totals_ = round_->totals;
  const auto lifetime = static_cast<std::uint64_t>(std::chrono::milliseconds(std::chrono::days(1)).count());
  context_.call("put", context_.layout.key("totals"), {}, {}, packing::pack(totals_.devices, totals_.messages), "PX",
                lifetime);
  round_.reset();
}

}  // namespace ramen
