#include "gateway/node/overview.hpp"

#include <tuple>

#include "gateway/base/random.hpp"

namespace ramen {
namespace {

std::vector<GatewayStatus::Figure> connections_in(const TrafficStats& traffic) {
  std::vector<GatewayStatus::Figure> figures{{"http", traffic.http.connections}};
  for (std::size_t i = 0; i < stream_kind_names.size(); ++i)
    figures.push_back({std::string(stream_kind_names[i]), traffic.streams[i]});
  return figures;
}

std::vector<GatewayStatus::Figure> counts_in(const Totals& totals) {
  const auto& [traffic, store, topics] = totals;
  std::vector<GatewayStatus::Figure> figures{{"published", store.published}, {"sent", traffic.write_latency.count()}};
  for (std::size_t i = 0; i < fate_names.size(); ++i)
    figures.push_back({std::string(fate_names[i]), store.mailboxes.by_fate[i]});
  std::uint64_t failed = traffic.closes[static_cast<std::size_t>(CloseReason::overloaded)];
  for (const auto& [status, count] : traffic.http.responses) failed += status >= 500 ? count : 0;
  figures.push_back({"failed", failed});
  return figures;
}

}  // namespace

Overview::Overview(Loop& loop, StatusBoard* board, std::string name, Sources sources)
    : loop_(loop),
      board_(board),
      id_(fmt::format("{:016x}", random_seed())),
      name_(std::move(name)),
      sources_(std::move(sources)) {}

void Overview::read(Loop& home, std::function<void(const ClusterStatus&)> done) {
  // `done` is moved out when it is called, so that it is also destroyed on its own loop.
  const auto waiting = std::make_shared<decltype(done)>(std::move(done));
  const auto answer = [&home, waiting](ClusterStatus cluster) {
    home.post([waiting, cluster = std::move(cluster)] { std::exchange(*waiting, {})(cluster); });
  };
  read_own([this, answer](ClusterStatus own) { add_others(std::move(own), answer); });
}

/// `done` is called on the first loop.
void Overview::read_own(std::function<void(ClusterStatus)> done) {
  collect_totals(sources_.counts, loop_, [this, done = std::move(done)](const Totals& totals) {
    const StoreStats& store = totals.store;
    done({time_now(),
          id_,
          true,
          store.mailboxes.devices,
          store.mailboxes.pending,
          store.stored_bytes,
          {status_of(totals)}});
  });
}

void Overview::add_others(ClusterStatus cluster, std::function<void(ClusterStatus)> done) {
  if (!board_) return done(std::move(cluster));
  cluster.is_shared = true;
  board_->read(
      [this, cluster = std::move(cluster), done = std::move(done)](Result<std::vector<GatewayStatus>> posted) mutable {
        cluster.is_complete = static_cast<bool>(posted);
        if (!posted) {
          Problems& own = cluster.gateways.front().problems;
          if (cluster.gateways.front().is_ready) own.push_back({posted.error().code, posted.error().message});
          return done(std::move(cluster));
        }
        std::erase_if(*posted, [this](const GatewayStatus& each) { return each.id == id_; });
        posted->push_back(cluster.gateways.front());
        cluster.gateways.clear();
        for (const GatewayStatus& each : *posted) {
          if (!each.is_outdated(*posted, cluster.time)) {
            cluster.gateways.push_back(each);
          } else if (board_) {
            board_->remove(each.id);
          }
        }
        std::ranges::sort(cluster.gateways, {}, [](const GatewayStatus& each) { return std::tie(each.name, each.id); });
        done(std::move(cluster));
      });
}

GatewayStatus Overview::status_of(const Totals& totals) const {
  GatewayStatus status{id_, name_, time_now(), std::chrono::duration_cast<Duration>(instant_now() - started_)};
  add_problems(status, totals.store);
  status.connections = connections_in(totals.traffic);
  status.counts = counts_in(totals);
  status.send_time = totals.traffic.write_latency;
  status.commit_time = totals.store.commit_time;
  status.topics = busiest_of(totals.topics, BusyTopics::reported);
  return status;
}

void Overview::add_problems(GatewayStatus& status, const StoreStats& store) const {
  const auto add = [&status](const std::optional<Error>& error) {
    if (error) status.problems.push_back({error->code, error->message});
  };
  add(sources_.health.error());
  add(error_of([this] { sources_.budget.check_free_seat(); }));
  status.is_ready = status.problems.empty();
  add(store.no_room);
  add(store.no_room_for_devices);
  sources_.add_problems(status.problems);
}

void Overview::tick() {
  if (!board_ || instant_now() < next_post_) return;
  // A tick may come a little early.
  next_post_ = instant_now() + GatewayStatus::interval - tick_interval / 2;
  read_own([this](ClusterStatus own) {
    if (!board_) return;
    board_->post(own.gateways.front());
    // Reading removes what is outdated, which must happen though no operator asks.
    if (sweeps_.is_due(instant_now())) add_others(std::move(own), [](const ClusterStatus&) {});
  });
}

void Overview::leave() {
  if (StatusBoard* board = std::exchange(board_, nullptr)) board->remove(id_);
}

}  // namespace ramen
