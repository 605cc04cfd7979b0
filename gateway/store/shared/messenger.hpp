#pragma once

#include <map>

#include "gateway/store/shared/context.hpp"

namespace ramen::shared {

/// Something to do to a user's devices. Its fields are those that its kind needs.
struct Request {
  /// The values go between gateways.
  enum class Kind : std::uint8_t {
    ack,
    change_topics,
    report,
    release,  ///< End its connection for `reason`, and let go of it.
    verify,   ///< Save it, which shows whether it is still held. With a `topic`, first hear all of that.
    ping,
    // These are never asked of a holder.
    connect,
    forget,
    sweep,
    change_grants,  ///< Of the user alone, and not yet of the devices. It has the kind and topic of `change`.
    erase,
  };

  const FateQuery* fate_query() const { return query ? &*query : nullptr; }

  Kind kind = Kind::ping;
  DeviceKey key = {};
  std::string device_id = {};  ///< Of the device that it is about, or for a report, whose messages are listed.
  std::string lease = {};      ///< That the asker found on the device. For a sweep: a loop that has died.
  Seq seq = 0;
  std::string epoch = {};
  TopicChange change = {};
  std::optional<FateQuery> query = {};  ///< For a report.
  std::string topic = {};
  CloseReason reason = CloseReason::closed;
  bool visits_all = false;  ///< A sweep has every offline device catch up,
  Position owed = 0;        ///< and every connected one be saved past this, in the log of `topic`.
};

struct Answer {
  bool has_device = true;  ///< From a holder: whether it has that lease. Otherwise: whether there is such a device.
  std::size_t pending = 0;
  DeviceTopics topics = {};
  UserReport report = {};

  /// The devices that must follow the grants in `topics`, each with its lease if it is held.
  std::vector<std::pair<DeviceName, std::string>> followers = {};
};

/// Asks the loop that holds a device, which may be this one, through the store.
class Messenger {
 public:
  using Serve = std::function<void(const Request&, Done<Answer>)>;

  Messenger(Context& context, Serve serve) : context_(context), serve_(std::move(serve)) {}

  /// Asks the loop that `request.lease` starts with. One that is dead, or does not answer in time, has no device.
  void ask(const Request& request, Done<Answer> done);

  /// Expects no answer.
  void tell(const Request& request);

  void on_letter(std::string_view bytes);

 private:
  struct Question {
    std::string loop;
    std::string letter;
    Done<Answer> done;
    Instant asked_at;
  };

  void send(std::uint64_t number);
  void on_sent(std::uint64_t number, const Result<bool>& was_heard);
  void finish(std::uint64_t number, Result<Answer> answer);

  Context& context_;
  Serve serve_;
  std::map<std::uint64_t, Question> questions_;
  std::uint64_t last_number_ = 0;
  TextMap<Instant> absent_;  ///< The loops that have been found not to listen, and when that last was so.
};

}  // namespace ramen::shared
