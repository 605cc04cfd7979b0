#pragma once

#include "gateway/access/gate.hpp"
#include "gateway/node/session.hpp"
#include "gateway/node/session_context.hpp"
#include "gateway/store/store.hpp"
#include "protocol/device_command.hpp"

namespace ramen {

/// Room for the longest topic with every character escaped.
inline std::size_t max_command_bytes(const Limits& limits) {
  return std::max(64 * kib, 8 * limits.topic_tokens * limits.name_bytes);
}

/// A device's connection to its mailbox, over SSE, WebSocket or gRPC. It lives on the user's loop.
class DeviceSession final : public Session, Receiver {
 public:
  /// Whether the device can send commands up the stream.
  enum class Direction : std::uint8_t { one_way, two_way };

  using Session::Session;

  /// Attaches the device. The transport then gets `on_opened`, `on_refused` or `end`.
  void open(const SessionRequest& request, Direction direction);

  /// Whether `take` would look in the mailbox now. If it only has to wait a little, the transport is told
  /// `on_congested`.
  bool may_take();

  /// Passes what is due to `emit`, until that returns false. Returns whether there may be more.
  template <class Emit>
  bool take(Emit&& emit) {
    if (!may_take()) return false;
    const Time now = time_now();
    bool has_emitted = false;
    bool wants_more = true;
    while (wants_more) {
      const auto delivery = feed_->take(now);
      if (!delivery) break;
      if (delivery->message) context_.stats_.write_latency.record(now - delivery->message->published_at);
      has_emitted = true;
      wants_more = emit(*delivery);
    }
    if (has_emitted) on_written();
    if (wants_more) on_all_sent();
    return !wants_more;
  }

  /// Carries out the command that `parse` gives or refuses. The transport then gets `on_answer`.
  template <class Parse>
  void execute(Parse&& parse) {
    try {
      // It is read first, since even a refusal for its rate must name the frame.
      DeviceCommand command;
      const auto malformed = error_of([&] { command = parse(); });
      check_frame_rate();
      malformed ? answer_soon(*malformed) : run(command);
    } catch (const Error& error) {
      answer_soon(error);
    }
  }

  /// For a two-way transport that acknowledges on its client's behalf.
  void ack(Seq seq, Done<std::size_t> done);

  void record_round_trip(Duration latest, Duration smoothed);

  /// The transport has ended. It must not be called from within one of the session's own calls.
  void close(CloseReason reason);

  /// After `close`, for a two-way device that lasts only as long as its connection.
  void forget_device();

 private:
  /// The device and credential that commands act for. A one-way stream has none, to save memory.
  struct Sender {
    DeviceKey key;
    Admission admission;
  };

  void refuse(const Error& error);
  void answer_soon(const Error& error);
  void check_frame_rate() const;
  void run(const DeviceCommand& command);
  void renew_with(const std::string& token);
  void publish(const std::string& message);
  void answer(const Result<CommandAnswer>& result);

  void on_ready(bool urgent) override { transport_.on_ready(urgent); }
  bool is_reading() const override { return transport_.is_reading(); }
  void on_detached(CloseReason reason) override { transport_.end(reason); }
  void on_renewed(const Principal& token) override;
  void on_topics_changed(const std::string& user, const DeviceTopics& topics) override;
  void attend(const std::string& user, const DeviceTopics& topics);

  bool has_changed_topics_ = false;  ///< Those that it is opened with may then be old.
  std::unique_ptr<Feed> feed_;
  std::unique_ptr<Sender> sender_;
  Attendance attendance_;
  Lifetime lifetime_;  ///< Ends with `close`.
};

}  // namespace ramen
