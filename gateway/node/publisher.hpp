#pragma once

#include "gateway/store/store.hpp"

namespace ramen {

/// One loop's way to publish. Routes, gRPC methods, triggers and relays all publish through it.
class Publisher {
 public:
  /// Sees each message on its way to the store. What it gives is stored in the same commit, and so is as safe.
  using Observer = std::function<std::optional<Publication>(const Publication&)>;

  explicit Publisher(Store& store) : store_(store) {}

  /// Before the loop runs.
  void add_observer(Observer observer) { observers_.push_back(std::move(observer)); }

  /// As `Store::publish`.
  void publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done);

  /// For what another region has forwarded. No observer sees it, so it cannot be sent back.
  void publish_forwarded(std::vector<Publication> publications, Done<std::vector<MessageId>> done) {
    store_.publish(std::move(publications), std::move(done));
  }

 private:
  Store& store_;
  std::vector<Observer> observers_;
};

}  // namespace ramen
