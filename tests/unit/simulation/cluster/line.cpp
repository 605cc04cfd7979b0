#include "line.hpp"

namespace ramen::test::simulation::cluster {

Line::Line(Timeline& timeline, Process& process, Primary& primary, std::string loop, Callbacks callbacks)
    : timeline_(timeline),
      process_(process),
      primary_(primary),
      loop_(std::move(loop)),
      callbacks_(std::move(callbacks)),
      up_(timeline),
      down_(timeline) {}

void Line::send_up(Task task) {
  if (is_cut_ || !process_.is_alive()) return;
  up_.send([this, connection = connection_, task = std::move(task)] {
    if (connection == connection_) task();
  });
}

void Line::send_down(Task task) {
  down_.send([this, connection = connection_, task = std::move(task)] {
    if (connection == connection_) process_.run(task);
  });
}

void Line::subscribe(const std::string& channel) {
  wanted_[channel] = 0;
  place(channel);
}

void Line::place(const std::string& channel) {
  const auto on_broadcast = [this, channel](const Broadcast& broadcast) {
    if (timeline_.faults.silent_losses && !timeline_.is_calm && timeline_.dice.one_in(12))
      return timeline_.note(channel.starts_with("loop:") ? "lost letter" : "lost notice", "{}, to {}", channel, loop_);
    send_down([this, channel, broadcast] { callbacks_.on_message(channel, broadcast); });
  };
  send_up([this, channel, on_broadcast, request = wanted_[channel] = ++requests_] {
    primary_.listeners[channel][loop_] = on_broadcast;
    send_down([this, channel, request] {
      const auto found = wanted_.find(channel);
      if (found != wanted_.end() && found->second == request) callbacks_.on_subscribed(channel);
    });
  });
}

void Line::unsubscribe(const std::string& channel) {
  wanted_.erase(channel);
  send_up([this, channel] { primary_.listeners[channel].erase(loop_); });
}

void Line::flush(const Join& join) {
  if (is_known_cut_ || wanted_.empty()) return;
  join.add();
  flushes_.push_back(join);
  send_up([this] {
    send_down([this] {
      const Join first = flushes_.front();
      flushes_.pop_front();
      first.finish();
    });
  });
}

void Line::cut(Duration time) {
  if (std::exchange(is_cut_, true)) return;
  ++connection_;
  for (auto& [channel, loops] : primary_.listeners) loops.erase(loop_);
  send_down([this, time] {
    is_known_cut_ = true;
    for (const auto& [channel, request] : std::map(wanted_)) callbacks_.on_lost(channel);
    for (const Join& join : std::exchange(flushes_, {})) join.finish();
    process_.after(time, [this] {
      is_cut_ = is_known_cut_ = false;
      for (const auto& [channel, request] : wanted_) place(channel);
    });
  });
}

}  // namespace ramen::test::simulation::cluster
