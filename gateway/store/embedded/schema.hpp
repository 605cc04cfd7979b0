#pragma once

namespace ramen::schema {

/// Where messages, devices and logs are kept.
inline constexpr const char* delivery_tables = R"(
  CREATE TABLE log (first_position INTEGER PRIMARY KEY, headers BLOB NOT NULL, payloads BLOB NOT NULL);
  CREATE TABLE ended (position INTEGER PRIMARY KEY, fate INTEGER NOT NULL, checksum INTEGER NOT NULL);
  CREATE TABLE fates (page INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, frames BLOB NOT NULL);
  CREATE TABLE revocations (owner BLOB, name BLOB, checksum INTEGER NOT NULL, record BLOB NOT NULL,
                            PRIMARY KEY (owner, name));
  CREATE TABLE devices (owner BLOB, name BLOB, checksum INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (owner, name));
  CREATE TABLE users (owner BLOB, name BLOB, checksum INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (owner, name));
  CREATE TABLE topics (owner BLOB, name BLOB, checksum INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (owner, name));
  CREATE TABLE retained (owner BLOB, name BLOB, checksum INTEGER NOT NULL, record BLOB NOT NULL,
                         PRIMARY KEY (owner, name));
)";

inline constexpr const char* other_tables = R"(
  CREATE TABLE runs (generation INTEGER NOT NULL, running INTEGER NOT NULL, probe BLOB, identity BLOB NOT NULL,
                     reset_generation INTEGER NOT NULL DEFAULT 0, reset_salt INTEGER NOT NULL DEFAULT 0,
                     last_position INTEGER NOT NULL DEFAULT 0, boot BLOB NOT NULL DEFAULT '',
                     owes_wipe INTEGER NOT NULL DEFAULT 0);
  INSERT INTO runs (generation, running, identity) VALUES (0, 0, lower(hex(randomblob(8))));
  CREATE TABLE idempotency_keys (serial INTEGER PRIMARY KEY, scope BLOB NOT NULL, expires_at INTEGER NOT NULL,
                                 message_id BLOB NOT NULL, checksum INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE rooms (room INTEGER PRIMARY KEY, name BLOB NOT NULL UNIQUE, last_index INTEGER NOT NULL,
                      bytes INTEGER NOT NULL);
  CREATE TABLE chat (room INTEGER NOT NULL, chat_index INTEGER NOT NULL, message_id BLOB NOT NULL, json BLOB NOT NULL,
                     checksum INTEGER NOT NULL DEFAULT 0, is_gone INTEGER NOT NULL DEFAULT 0, client_key BLOB);
  CREATE UNIQUE INDEX chat_by_index ON chat (room, chat_index);
  CREATE INDEX chat_by_id ON chat (room, message_id);
)";

/// What counts a user's unread posts, and finds a post by its author's own id. It comes after the others.
inline constexpr const char* reading_tables = R"(
  CREATE INDEX chat_gone ON chat (room, chat_index) WHERE is_gone;
  CREATE INDEX chat_by_client_key ON chat (room, client_key) WHERE client_key IS NOT NULL;
  CREATE TABLE read_marks (user BLOB, room INTEGER, chat_index INTEGER NOT NULL, PRIMARY KEY (user, room)) WITHOUT ROWID;
  CREATE INDEX read_marks_by_room ON read_marks (room);
)";

}  // namespace ramen::schema
