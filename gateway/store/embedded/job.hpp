#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/chat.hpp"
#include "gateway/base/done.hpp"

namespace ramen {

/// Something asked of the commit queue, which fills in the result.
template <class Request, class Answer>
struct Task {
  Request request;
  std::optional<Result<Answer>> result = {};
};

struct SavedUser {
  std::string name;
  std::string state;  ///< Empty if the user is gone.
};

/// What one shard asks in one turn of its loop.
struct Job {
  bool empty() const {
    return publishes.empty() && posts.empty() && reads.empty() && saves.empty() && users.empty() && released.empty() &&
           events.empty();
  }

  std::size_t shard = 0;
  std::vector<Task<std::vector<Publication>, std::vector<MessageId>>> publishes;
  std::vector<Task<ChatPost, ChatMessage>> posts;
  std::vector<Task<HistoryQuery, HistoryPage>> reads;
  std::vector<Task<Nothing, Nothing>> saves;  ///< Each waits for `users` to be safe.
  std::vector<Publication> events;            ///< No one waits for them, so they are kept through failures.
  std::vector<SavedUser> users;
  std::vector<Position> released;
};

/// Who waits for each of a job's tasks. They stay with the loop, which can so refuse them if the job never returns.
struct Waiters {
  std::vector<Done<std::vector<MessageId>>> publishes;
  std::vector<Done<ChatMessage>> posts;
  std::vector<Done<HistoryPage>> reads;
  std::vector<Done<Nothing>> saves;
};

/// What one commit accepted. Every shard gets it.
struct Batch {
  std::vector<Publication> publications;
  std::vector<std::pair<std::string, ChatMessage>> chat;  ///< With their rooms.
};

}  // namespace ramen
