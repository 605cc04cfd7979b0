#include "gateway/store/redis/migration.hpp"

#include <map>
#include <set>

#include "core/encoding.hpp"
#include "gateway/base/progress.hpp"
#include "gateway/store/redis/importer.hpp"
#include "gateway/store/redis/old_records.hpp"

namespace ramen {
namespace {

using redis::Command;
using redis::Reply;

class RedisMigration {
 public:
  RedisMigration(BlockingClient& client, const std::string& format)
      : client_(client), start_(client.context().settings.redis_prefix + "1:"), importer_(client, format, true) {}

  void run(const std::string& identity, const std::stop_token& stop) {
    // An old gateway looks at the format twice a second, and gives up a call after three.
    const Instant all_stopped = instant_now() + std::chrono::seconds(4);
    all_ = count("", "hash");
    if (count("loop:", "") > 0) {
      log::info("waiting for the gateways of format 1 to stop accepting");
      while (instant_now() < all_stopped && !stop.stop_requested()) std::this_thread::sleep_for(tick_interval);
    }
    // Without its set, a topic would seem to an old gateway to have no subscribers.
    scan("topic:", "zset",
         [this](const Keys& keys) { std::ranges::for_each(keys, [this](auto& key) { retire(key); }); });
    convert_renamed_rooms();
    // An old gateway still lets new users connect, and must not keep this from ending.
    constexpr std::size_t most_passes = 5;
    for (std::size_t pass = 0; pass < most_passes && convert_hashes(pass == 0);) ++pass;
    scan("key:", "string", [this](const Keys& keys) { convert_topic_keys(keys); });
    scan("agenda:", "", [this](const Keys& keys) {
      for (const auto& key : keys) client_.write(key, Command("UNLINK", key));
    });
    importer_.finish(identity);
  }

 private:
  using Keys = std::vector<std::string>;

  struct Frozen {
    std::string key;
    std::size_t fields = 0;
    old_records::Hash hash = {};
  };

  void scan(std::string_view kind, std::string_view type, const std::function<void(const Keys&)>& visit) {
    client_.scan(redis::literal_pattern(start_).append(kind).append("*"), type, visit);
    client_.wait();
  }

  std::size_t count(std::string_view kind, std::string_view type) {
    std::size_t found = 0;
    scan(kind, type, [&found](const Keys& keys) { found += keys.size(); });
    return found;
  }

  std::string_view name_in(std::string_view key) const { return key.substr(start_.size()); }
  void retire(const std::string& key) { client_.write(key, client_.context().function("retire", key)); }

  /// Format 1 took names as they came. Those that are the same once composed go in one page, and become one room.
  void convert_renamed_rooms() {
    std::map<std::string, std::set<std::string>> same;
    scan("room:", "hash", [&](const Keys& keys) {
      for (const auto& key : keys) {
        if (const auto room = shared::subject_of(name_in(key)); composed(room) != room) same[composed(room)];
      }
    });
    if (same.empty()) return;
    scan("room:", "hash", [&](const Keys& keys) {
      for (const auto& key : keys) {
        const auto found = same.find(composed(shared::subject_of(name_in(key))));
        if (found != same.end()) found->second.insert(key);
      }
    });
    for (const auto& [room, keys] : same) {
      std::vector<Frozen> page;
      for (const auto& key : keys) page.push_back({key});
      convert(page, true);
    }
  }

  /// One pass over users and rooms. Gives whether it found any.
  bool convert_hashes(bool is_first) {
    bool has_found = false;
    scan("", "hash", [&](const Keys& keys) {
      std::vector<Frozen> page;
      for (const auto& key : keys) {
        if (name_in(key).starts_with("user:") || name_in(key).starts_with("room:")) page.push_back({key});
      }
      has_found = has_found || !page.empty();
      convert(page, is_first);
      progress_.report(std::min(done_ += page.size(), all_), all_);
    });
    return has_found;
  }

  /// Events need their subscribers, so a user who has any stays for the second pass.
  void convert(std::vector<Frozen>& page, bool is_first_pass) {
    for (Frozen& each : page) {
      client_.write(each.key, client_.context().function("freeze", each.key), [this, &each](Reply fields) {
        each.fields = fields.count();
        read(each, "0");
      });
    }
    client_.wait();

    Keys finished;
    std::vector<Event> events;
    std::map<std::string, ImportedRoom> rooms;
    for (Frozen& each : page) {
      const std::size_t events_before = events.size();
      if (each.fields == 0) continue;
      add(each.key, std::exchange(each.hash, {}), events, rooms);
      if (!is_first_pass || events.size() == events_before) finished.push_back(each.key);
    }
    for (auto& [name, room] : rooms) importer_.add(std::move(room));
    importer_.flush();
    if (!is_first_pass) importer_.publish(events);
    for (const auto& key : finished) retire(key);
    client_.wait();
  }

  /// A cursor may miss fields of a key that moves to another node, so they are counted.
  void read(Frozen& frozen, std::string_view cursor) {
    client_.read(frozen.key, Command("HSCAN", frozen.key, cursor, "COUNT", "32"), [this, &frozen](Reply page) {
      for (std::size_t i = 0; i < page[1].size(); i += 2) frozen.hash.emplace(page[1][i].text(), page[1][i + 1].text());
      if (page[0].text() != "0") return read(frozen, page[0].text());
      if (frozen.hash.size() != frozen.fields) throw store_unavailable("a key changed while it was read");
    });
  }

  void add(const std::string& key, const old_records::Hash& hash, std::vector<Event>& events,
           std::map<std::string, ImportedRoom>& rooms) {
    const std::string_view name = name_in(key);
    const std::string subject(shared::subject_of(name));
    try {
      if (!name.starts_with("room:")) return importer_.add(old_records::read_user(subject, hash, time_now(), events));
      ImportedRoom room = old_records::read_room(subject, hash);
      const auto [known, is_new] = rooms.try_emplace(room.name);
      is_new ? void(known->second = std::move(room)) : old_records::merge_rooms(known->second, std::move(room));
    } catch (const encoding::Damaged&) {
      log::error("what format 1 has for {} is damaged, and is left out", excerpt(name));
    }
  }

  /// The old ones expire within minutes.
  void convert_topic_keys(const Keys& keys) {
    std::vector<std::pair<std::string, Time>> found(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      client_.read(keys[i], Command("GET", keys[i]), [&each = found[i]](Reply value) { each.first = value.text(); });
      client_.read(keys[i], Command("PTTL", keys[i]), [&each = found[i]](Reply left) {
        each.second = time_now() + std::chrono::milliseconds(left.integer());
      });
    }
    client_.wait();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const auto& [value, ends] = found[i];
      const std::string scope(shared::subject_of(name_in(keys[i])));
      if (!value.empty()) importer_.add_topic_key({scope, old_records::leading_id(value), ends}, value.ends_with('+'));
    }
  }

  BlockingClient& client_;
  const std::string start_;  ///< Of every key of format 1.
  RedisImporter importer_;
  Progress progress_{"migrating the store's users and rooms"};
  std::size_t all_ = 0;
  std::size_t done_ = 0;
};

}  // namespace

void migrate_redis_from_format_1(BlockingClient& client, const std::string& identity, const std::stop_token& stop) {
  const std::string format = fmt::format("{} {}", RedisImporter::from_format_1, identity);
  if (RedisImporter::swap_format(client, "1 " + identity, format) != format) return;
  log::info("migrating the store from format 1 to format 2");
  RedisMigration(client, format).run(identity, stop);
  log::info("the store is migrated");
}

}  // namespace ramen
