#pragma once

#include <map>
#include <optional>
#include <queue>
#include <string>
#include <vector>

#include "core/message.hpp"
#include "core/text.hpp"
#include "core/topic.hpp"

namespace ramen {

/// The type of a message that tells of a `PresenceChange`.
inline constexpr std::string_view presence_type = "presence";

/// A change, or word that some were left out. No one else publishes there.
inline bool is_about_presence(const Message& message) {
  return subject_of_presence(message.topic()) != message.topic();
}

struct PresenceChange {
  std::string topic;
  std::string user;
  bool is_online = false;
};

struct PresenceQuery {
  std::string topic;
  std::string after;  ///< A user, or empty.
  std::size_t limit = 0;
};

struct PresencePage {
  std::size_t count = 0;
  std::vector<std::string> users;  ///< In the order of their bytes.
  bool has_more = false;
};

/// Who is on each topic. A user stays for a while after the last connection, so that reconnecting shows nothing.
class PresenceBook {
 public:
  static constexpr std::chrono::seconds grace{5};

  /// Gives whether the user is new there.
  bool join(const std::string& topic, const std::string& user);

  /// `now` is on a clock that never goes back.
  void leave(const std::string& topic, const std::string& user, Duration now);

  /// Removes those whose grace has ended.
  std::vector<PresenceChange> take_gone(Duration now);

  PresencePage read(const PresenceQuery& query) const;

  template <class Visit>
  void for_each(Visit&& visit) const {
    for (const auto& [topic, users] : topics_) {
      for (const auto& [user, stay] : users) visit(PresenceChange{topic, user, true});
    }
  }

 private:
  struct Stay {
    std::size_t connections = 0;
    Duration until{};  ///< Once there are none.
  };

  std::queue<std::pair<Duration, PresenceChange>> leaving_;
  TextMap<std::map<std::string, Stay>> topics_;
};

}  // namespace ramen
