#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/changes.hpp"
#include "core/chat.hpp"
#include "core/fate_book.hpp"
#include "core/fates.hpp"
#include "core/message_pool.hpp"
#include "core/quotas.hpp"
#include "gateway/base/done.hpp"

namespace ramen {

/// Something asked of the commit queue, which fills in the result.
template <class Request, class Answer>
struct Task {
  Request request;
  std::optional<Result<Answer>> result = {};
};

struct PublishTask : Task<std::vector<Publication>, std::vector<MessageId>> {
  // Which of the batch's publications are this task's.
  std::size_t first = 0;
  std::size_t end = 0;
};

/// A user's rooms are summed up a few in each commit, so that many hold up no one.
struct RoomListing {
  std::string user;                        ///< Until its marks have been read.
  std::map<std::string, ChatIndex> marks;  ///< Of the rooms that are still to do.
  std::vector<RoomSummary> rooms = {};
};

/// Calls `visit` with the list of each kind of task, or of its waiters, in each of `owners`.
void for_each_kind(const auto& visit, auto&... owners) {
  visit(owners.publishes...);
  visit(owners.posts...);
  visit(owners.deletions...);
  visit(owners.marks...);
  visit(owners.saves...);
  visit(owners.reads...);
  visit(owners.room_lists...);
  visit(owners.payload_reads...);
  visit(owners.fate_reads...);
  visit(owners.fate_searches...);
  visit(owners.scrubs...);
}

/// What one shard asks in one turn of its loop.
struct Job {
  bool empty() const {
    bool has_tasks = false;
    for_each_kind([&has_tasks](const auto& tasks) { has_tasks = has_tasks || !tasks.empty(); }, *this);
    return !has_tasks && records.empty() && ended.empty() && released.empty() && returned.empty() && events.empty() &&
           fates.empty();
  }

  /// Adds all of them but the users.
  void add(Changes changes) {
    std::ranges::move(changes.topics, std::back_inserter(records));
    ended.insert(ended.end(), changes.ended.begin(), changes.ended.end());
    released.insert(released.end(), changes.released.begin(), changes.released.end());
    returned.insert(returned.end(), changes.returned.begin(), changes.returned.end());
  }

  std::size_t shard = 0;
  std::vector<PublishTask> publishes;
  std::vector<Task<ChatPost, ChatMessage>> posts;
  std::vector<Task<ChatDeletion, bool>> deletions;
  std::vector<Task<ReadMark, std::size_t>> marks;
  std::vector<Task<HistoryQuery, HistoryPage>> reads;
  std::vector<Task<RoomListing, RoomListing>> room_lists;

  /// Each message is answered by itself with its payload, or by null if that is damaged.
  std::vector<Task<MessagePool::Messages, MessagePool::Messages>> payload_reads;
  std::vector<Task<Nothing, Nothing>> saves;                            ///< Each waits for `records` to be safe.
  std::vector<Task<Fates, Fates>> fate_reads;                           ///< Each is given what has been recorded.
  std::vector<Task<FateBook::Search, FateBook::Search>> fate_searches;  ///< Each is taken one step further.

  /// Each erases a user's fates and read marks, and starts to wipe from the files whatever has been released. It is
  /// answered with whether that is done. With no user, it only goes on.
  std::vector<Task<std::string, bool>> scrubs;

  // No one waits for these, so they are kept through failures.
  std::vector<Publication> events;
  std::vector<Record> records;
  std::string fates;
  std::vector<Ending> ended;
  std::vector<Position> released;
  std::vector<Position> returned;  ///< For the `Retention`, and not for the storage.
};

/// Who waits for each of a job's tasks. They stay with the loop, which can so refuse them if the job never returns.
struct Waiters {
  std::vector<Done<std::vector<MessageId>>> publishes;
  std::vector<Done<ChatMessage>> posts;
  std::vector<Done<bool>> deletions;
  std::vector<Done<std::size_t>> marks;
  std::vector<Done<HistoryPage>> reads;
  std::vector<Done<RoomListing>> room_lists;
  std::vector<Done<MessagePool::Messages>> payload_reads;
  std::vector<Done<Nothing>> saves;
  std::vector<Done<Fates>> fate_reads;
  std::vector<Done<FateBook::Search>> fate_searches;
  std::vector<Done<bool>> scrubs;
};

/// What one commit accepted. Every shard gets it.
struct Batch {
  std::vector<Publication> publications;
  std::vector<std::pair<std::string, ChatMessage>> chat;  ///< With their rooms. Index 0 is a room's deletion.
  Reservation room;
};

/// What every shard gets without the storage.
struct Broadcast {
  std::vector<Publication> publications;  ///< Volatile.
  std::optional<RoomEvent> event = {};
};

}  // namespace ramen
