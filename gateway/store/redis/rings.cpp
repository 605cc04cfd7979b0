// The rings of `RedisStorage`. `keys.lua` gives their fields.

#include "gateway/store/redis/packing.hpp"
#include "gateway/store/redis/storage.hpp"

namespace ramen {
namespace {

std::string ring_letter(std::size_t index) {
  return {static_cast<char>('a' + index)};
}

}  // namespace

void RedisStorage::add_to_rings(const shared::Rings& rings, const shared::Rings::Additions& additions,
                                Done<Nothing> done) {
  const std::string key = context_.layout.key(rings.name);
  redis::Command command = context_.function("add_to_rings", key, rings.lifetime);
  command.add(packing::pack(rings.pages, shared::Rings::page_bytes));
  for (const auto& [ring, bytes] : additions) command.add(ring_letter(ring), bytes);
  context_.client.call(key, std::move(command), reading(std::move(done), [](redis::Reply) { return Nothing(); }));
}

void RedisStorage::read_rings(const shared::Rings& rings, Done<std::vector<shared::Rings::Ring>> done) {
  const std::string key = context_.layout.key(rings.name);
  redis::Command command("HMGET", key);
  for (std::size_t ring = 0; ring < rings.count; ++ring) {
    command.add(ring_letter(ring));
    for (std::size_t page = 0; page < rings.pages; ++page) command.add(ring_letter(ring) + std::to_string(page));
  }
  const auto rings_in = [count = rings.count, pages = rings.pages](redis::Reply fields) {
    std::vector<shared::Rings::Ring> read(count);
    std::size_t next = 0;
    for (auto& ring : read) {
      ring.has_wrapped = parse_unsigned(fields[next++].text()).value_or(0) >= pages;
      for (std::size_t page = 0; page < pages; ++page) ring.pages.emplace_back(fields[next++].text());
    }
    return read;
  };
  context_.client.call(key, std::move(command), reading(std::move(done), rings_in));
}

void RedisStorage::erase_rings(const shared::Rings& rings, Done<Nothing> done) {
  const std::string key = context_.layout.key(rings.name);
  context_.client.call(key, redis::Command("UNLINK", key),
                       reading(std::move(done), [](redis::Reply) { return Nothing(); }), redis::Safety::replica);
}

}  // namespace ramen
