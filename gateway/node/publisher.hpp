#pragma once

#include "core/busy_topics.hpp"
#include "gateway/access/throttle.hpp"
#include "gateway/store/store.hpp"
#include "protocol/publish_request.hpp"

namespace ramen {

/// One loop's way to publish. Routes, gRPC methods, triggers and relays all publish through it.
class Publisher {
 public:
  /// Sees each message on its way to the store. What it gives is stored in the same commit, and so is as safe.
  /// It may throw `Error` for a volatile one.
  using Observer = std::function<std::optional<Publication>(const Publication&)>;

  Publisher(Store& store, const Settings& settings, Throttles& throttles, BusyTopics& busy_topics)
      : store_(store), settings_(settings), throttles_(throttles), busy_topics_(busy_topics) {}

  /// Reads a request's body under the types, and under a client's rules and rates if it has a token. With
  /// `as_user`, as when it came up that user's stream, it is a client's whatever the credential. Throws `Error`.
  PublishRequest read(std::string_view body, const Admission& admission, const std::string& as_user = {}) const;

  /// Before the loop runs.
  void add_observer(Observer observer) { observers_.push_back(std::move(observer)); }

  /// As `Store::publish`. Any volatile messages go once the others are accepted.
  void publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done);

  /// For what another region has forwarded. No observer sees it, so it cannot be sent back.
  void publish_forwarded(std::vector<Publication> publications, Done<std::vector<MessageId>> done) {
    hand_over(std::move(publications), std::move(done));
  }

 private:
  Done<std::vector<MessageId>> counting_topics(const std::vector<Publication>& publications,
                                               Done<std::vector<MessageId>> done);
  void hand_over(std::vector<Publication> publications, Done<std::vector<MessageId>> done);

  Store& store_;
  const Settings& settings_;
  Throttles& throttles_;
  BusyTopics& busy_topics_;
  std::vector<Observer> observers_;
};

}  // namespace ramen
