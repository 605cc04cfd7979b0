#pragma once

#include <map>

#include "core/event.hpp"
#include "gateway/store/redis/imported.hpp"

/// The hashes of format 1, once they are frozen. Reading one throws `encoding::Damaged`.
namespace ramen::old_records {

using Hash = std::map<std::string, std::string, std::less<>>;

/// Adds to `events` the receipts that were never confirmed, and the ends of the connections that were open.
ImportedLog read_user(const std::string& user, const Hash& hash, Time now, std::vector<Event>& events);

ImportedRoom read_room(const std::string& room, const Hash& hash);

/// Of two rooms whose names are the same once they are composed. The messages come in the order of time.
void merge_rooms(ImportedRoom& room, ImportedRoom other);

/// Of a text that starts with one.
MessageId leading_id(std::string_view text);

}  // namespace ramen::old_records
