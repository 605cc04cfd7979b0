#include "gateway/api/streams/compressor.hpp"

#include "gateway/base/clock.hpp"

namespace ramen {

const Deflated* Compressor::find_or_add(std::string_view text) {
  const auto found = index_.find(text);
  const bool is_kept = found != index_.end();
  if (!is_kept && work_.use({}, instant_now().time_since_epoch(), text.size()) != Duration()) {
    stats_.count(Compression::skipped);
    return nullptr;
  }
  stats_.count(is_kept ? Compression::reused : Compression::done);
  const Entry& entry = is_kept ? *found->second : add(text);
  return entry.deflated.blocks.empty() ? nullptr : &entry.deflated;
}

const Compressor::Entry& Compressor::add(std::string_view text) {
  if (!deflater_) deflater_.emplace();
  Entry entry{std::string(text), deflater_->deflate(text)};
  // The stored blocks around it take this much.
  constexpr std::size_t least_gain = 16;
  if (entry.deflated.blocks.size() + least_gain > text.size()) std::string().swap(entry.deflated.blocks);
  while (!entries_.empty() && kept_bytes_ + entry.footprint() > most_kept_bytes_) {
    kept_bytes_ -= entries_.front().footprint();
    index_.erase(entries_.front().text);
    entries_.pop_front();
  }
  const Entry& kept = entries_.emplace_back(std::move(entry));
  kept_bytes_ += kept.footprint();
  index_.emplace(kept.text, &kept);
  return kept;
}

}  // namespace ramen
