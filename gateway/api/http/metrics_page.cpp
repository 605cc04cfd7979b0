#include "gateway/api/http/metrics_page.hpp"

#include "gateway/api/http/exposition.hpp"
#include "gateway/node/totals.hpp"

namespace ramen {

void MetricsPage::render(Loop& home, std::function<void(std::string)> done) const {
  collect_totals(counts_, first_loop_, [this, &home, done = std::move(done)](const Totals& totals) {
    home.post([done, text = text_of(totals)] { done(text); });
  });
}

std::string MetricsPage::text_of(const Totals& totals) const {
  constexpr auto counter = Exposition::Type::Counter;
  constexpr auto gauge = Exposition::Type::Gauge;
  const auto& [traffic, store, topics] = totals;
  Exposition out;
  out.single("ramen_ready", gauge, "Whether /readyz passes.", health_.error() ? 0 : 1);
  out.family("ramen_connections", gauge, "Open connections.");
  out.sample(traffic.http.connections, {{"transport", "http"}});
  out.samples("transport", stream_kind_names, traffic.streams);
  out.family("ramen_closes_total", counter, "Streams that have ended.");
  out.samples("reason", close_reason_names, traffic.closes);
  out.family("ramen_http_responses_total", counter, "Answers to requests other than for a stream.");
  for (const auto& [status, count] : traffic.http.responses) out.sample(count, {{"code", std::to_string(status)}});
  out.single("ramen_messages_published_total", counter, "Messages accepted.", store.published);
  out.single("ramen_messages_sent_total", counter, "Messages written to devices, repeats included.",
             traffic.write_latency.count());
  out.family("ramen_messages_total", counter, "Messages that have left a mailbox.");
  out.samples("fate", fate_names, store.mailboxes.by_fate);
  out.single("ramen_unacked_total", counter, "Fallbacks whose time has come.", store.mailboxes.unacked);
  out.family("ramen_actions_total", counter, "What has been done to users and messages.");
  out.samples("action", user_action_names, traffic.actions);
  out.family("ramen_compressions_total", counter, "Large messages for readers that accept compression.");
  out.samples("work", compression_names, traffic.compressions);
  out.single("ramen_devices", gauge, "Known devices, connected or not.", store.mailboxes.devices);
  out.single("ramen_pending_messages", gauge, "Pending messages, once for each device; on Redis, once for each log.",
             store.mailboxes.pending);
  out.single("ramen_stored_bytes", gauge, "What counts against --max-stored-bytes, or Redis's maxmemory.",
             store.stored_bytes);
  out.single("ramen_resident_bytes", gauge, "What counts against --max-resident-bytes.", store.resident_bytes);
  out.single("ramen_fate_bytes", gauge, "What counts against --fate-bytes.", store.fate_bytes);
  out.histogram("ramen_mailbox_depth", "Messages in a mailbox, each time that one joins it.", store.mailboxes.depth, 0,
                16, 1);
  out.seconds("ramen_publish_to_write_seconds", "From a publish to each write of its message.", traffic.write_latency);
  out.seconds("ramen_ack_seconds", "From a publish to each acknowledgement.", store.mailboxes.ack_latency);
  out.seconds("ramen_commit_seconds", "Time that the store takes to make messages safe.", store.commit_time);
  out.seconds("ramen_round_trip_seconds", "From a write on a gRPC stream to its acknowledgement.", traffic.round_trip);
  add_more_(out);
  return out.text();
}

}  // namespace ramen
