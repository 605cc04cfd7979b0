#pragma once

#include <map>

#include "core/topic_changes.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/store/shared/held_device.hpp"

namespace ramen::shared {

/// Reads what a device gains, before its topics change. Each copy of a log goes on growing until then, so the gain ends
/// just where the subscription begins.
class GainReader {
 public:
  GainReader(Context& context, LiveLogs& logs) : context_(context), logs_(logs) {}

  void read(const NewTopics& topics, const Join& join);

  /// Whether its logs are all being heard.
  bool is_live() const;

  /// Once the device has its new subscriptions.
  void give(HeldDevice& held);

 private:
  struct Source {
    LiveLogs::Ref log;
    LiveLogs::CopyRef copy;
  };

  struct Sources {
    Source own;
    Source held;  ///< For a replay of a topic below the one that the device holds.
  };

  void read(Sources& sources, const Join& join);
  void open(Source& source, std::optional<Position> after, Done<Nothing> done);

  Context& context_;
  LiveLogs& logs_;
  std::vector<Gain> gains_;
  std::map<std::string, Sources> sources_;  ///< By the topics of those.
  Lifetime lifetime_;
};

}  // namespace ramen::shared
