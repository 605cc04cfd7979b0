#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/text.hpp"
#include "core/topic.hpp"

namespace ramen {

/// Finds the subscribers of a topic in time that depends on its tokens and its subscribers, and on nothing else.
/// An inverse index makes a subscriber's removal cost what it held. No empty node is kept.
template <class Subscriber>
class TopicIndex {
 public:
  /// Makes `topics` all that `subscriber` holds.
  void assign(Subscriber& subscriber, const TopicSet& topics) {
    remove(subscriber);
    if (topics.list().empty()) return;
    auto& holdings = holdings_[&subscriber];
    holdings.reserve(topics.list().size());  // Members point into it.
    for (const auto& topic : topics.list()) {
      Node& node = make_node(topic);
      holdings.push_back({&node, node.members.size()});
      node.members.push_back({&subscriber, &holdings.back()});
    }
  }

  void remove(Subscriber& subscriber) {
    const auto found = holdings_.find(&subscriber);
    if (found == holdings_.end()) return;
    for (const Holding holding : found->second) {
      auto& members = holding.node->members;
      members.back().holding->slot = holding.slot;
      members[holding.slot] = members.back();
      members.pop_back();
      prune(holding.node);
    }
    holdings_.erase(found);
  }

  /// Calls `visit` once for each subscriber that covers `topic`. `visit` must not change the index.
  template <class Visit>
  void match(std::string_view topic, Visit&& visit) const {
    descend(topic, visit);
  }

  /// The same, and also for each subscription that `topic` covers.
  template <class Visit>
  void overlap(std::string_view topic, Visit&& visit) const {
    std::vector<const Node*> open{descend(topic == root_topic ? "" : topic, visit)};
    while (!open.empty() && open.back()) {
      const Node* node = open.back();
      open.pop_back();
      for (const auto& [token, child] : node->children) {
        if (node == &root_ && is_reserved(token)) continue;
        for (const Member& member : child->members) visit(*member.subscriber);
        open.push_back(child.get());
      }
    }
  }

  /// The nodes below the root.
  std::size_t node_count() const { return node_count_; }

  /// Roughly the memory that they take.
  std::size_t footprint() const { return node_count_ * node_bytes + token_bytes_; }

  /// The most that one topic adds to that.
  static std::size_t footprint_of(std::string_view topic) {
    return topic.size() + node_bytes * static_cast<std::size_t>(1 + std::ranges::count(topic, '/'));
  }

 private:
  static constexpr std::size_t node_bytes = 256;

  struct Node;
  struct Holding {
    Node* node;
    std::size_t slot;  ///< In the node's members.
  };
  struct Member {
    Subscriber* subscriber;
    Holding* holding;
  };
  struct Node {
    Node* parent = nullptr;
    const std::string* token = nullptr;  ///< Its key in the parent.
    TextMap<std::unique_ptr<Node>> children;
    std::vector<Member> members;
  };

  /// Visits the subscribers on the way down to `topic`, and gives its node if it has one.
  template <class Visit>
  const Node* descend(std::string_view topic, Visit& visit) const {
    if (!is_reserved(topic)) {
      for (const Member& member : root_.members) visit(*member.subscriber);
    }
    const Node* node = &root_;
    while (!topic.empty()) {
      const auto token = topic.substr(0, topic.find('/'));
      const auto child = node->children.find(token);
      if (child == node->children.end()) return nullptr;
      node = child->second.get();
      for (const Member& member : node->members) visit(*member.subscriber);
      topic.remove_prefix(std::min(topic.size(), token.size() + 1));
    }
    return node;
  }

  Node& make_node(std::string_view topic) {
    Node* node = &root_;
    if (topic == root_topic) return *node;
    for (const auto token : split(topic, '/')) {
      auto& [key, child] = *node->children.try_emplace(std::string(token)).first;
      if (!child) {
        child = std::make_unique<Node>();
        child->parent = node;
        child->token = &key;
        ++node_count_;
        token_bytes_ += key.size();
      }
      node = child.get();
    }
    return *node;
  }

  void prune(Node* node) {
    while (node->parent && node->members.empty() && node->children.empty()) {
      Node* parent = node->parent;
      token_bytes_ -= node->token->size();
      parent->children.erase(parent->children.find(*node->token));
      --node_count_;
      node = parent;
    }
  }

  Node root_;
  std::unordered_map<const Subscriber*, std::vector<Holding>> holdings_;
  std::size_t node_count_ = 0;
  std::size_t token_bytes_ = 0;
};

}  // namespace ramen
