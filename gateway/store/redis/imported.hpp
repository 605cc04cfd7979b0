#pragma once

#include <string>
#include <vector>

#include "core/chat.hpp"
#include "core/shared/records.hpp"

// What another store had, in the terms of this one.
namespace ramen {

/// An idempotency key.
struct ImportedKey {
  std::string scope;
  MessageId id;
  Time ends;
};

struct ImportedLog {
  std::string name;
  UserState state = {};
  shared::Entries entries = {};  ///< The members of `state`, and all that came after it.

  /// The importer gives them their holds and their generation.
  std::vector<shared::DeviceRecord> devices = {};
  std::vector<ImportedKey> keys = {};
};

struct ImportedRoom {
  std::string name;
  ChatIndex dropped = 0;  ///< The index before the first of `messages`.
  std::vector<ChatMessage> messages = {};
  std::vector<ImportedKey> keys = {};
  std::vector<std::pair<std::string, ChatIndex>> marks = {};  ///< With their users.
};

}  // namespace ramen
