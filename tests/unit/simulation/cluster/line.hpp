#pragma once

#include "gateway/base/join.hpp"
#include "primary.hpp"

namespace ramen::test::simulation::cluster {

/// The connection on which one gateway listens to one primary's channels.
class Line {
 public:
  struct Callbacks {
    std::function<void(const std::string& channel)> on_subscribed;
    std::function<void(const std::string& channel)> on_lost;
    std::function<void(const std::string& channel, const Broadcast&)> on_message;
  };

  Line(Timeline& timeline, Process& process, Primary& primary, std::string loop, Callbacks callbacks);

  void subscribe(const std::string& channel);
  void unsubscribe(const std::string& channel);

  /// Adds a step that ends once all that the primary has sent has come, or the line is known to be cut.
  void flush(const Join& join);

  /// Loses what is on its way. The gateway learns of it a little later, and subscribes again after `time`.
  void cut(Duration time);

  std::size_t channels() const { return wanted_.size(); }

 private:
  void place(const std::string& channel);
  void send_up(Task task);
  void send_down(Task task);

  Timeline& timeline_;
  Process& process_;
  Primary& primary_;
  std::string loop_;
  Callbacks callbacks_;
  Link up_;
  Link down_;
  std::map<std::string, std::uint64_t> wanted_;  ///< Each with the number of its last request.
  std::uint64_t requests_ = 0;
  std::deque<Join> flushes_;
  std::uint64_t connection_ = 0;
  bool is_cut_ = false;
  bool is_known_cut_ = false;
};

}  // namespace ramen::test::simulation::cluster
