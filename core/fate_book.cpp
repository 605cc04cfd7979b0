#include "core/fate_book.hpp"

#include <algorithm>
#include <cstring>

#include "core/encoding.hpp"
#include "core/text.hpp"

namespace ramen {
namespace {

constexpr std::size_t fate_chains = 16384;

std::size_t chain_of(std::string_view owner) {
  return TextHash()(owner) % fate_chains;
}

/// Few pages have the id, and looking for its bytes is far quicker than reading the frames.
void add_owners(std::string_view frames, RecipientSearch& found) {
  std::array<char, 16> id{};
  encoding::put_fixed(id.data(), found.id.high, 8);
  encoding::put_fixed(&id[8], found.id.low, 8);
  if (::memmem(frames.data(), frames.size(), id.data(), id.size()) == nullptr) return;
  while (!frames.empty()) {
    FateFrame frame = take_fate_frame(frames);
    for (FateEntry entry; !frame.owner.empty() && frame.take_entry(entry);) {
      if (entry.id == found.id) found.add(frame.owner);
    }
  }
}

}  // namespace

void FateBook::add(std::string_view frames) {
  constexpr std::size_t page_bytes = 32 * kib;
  std::array<Page*, fate_classes> open{};
  const auto close = [&](std::size_t index) {
    Page* page = std::exchange(open[index], nullptr);
    if (!page) return;
    if (page->frames.size() < page_bytes) page->frames.shrink_to_fit();
    queues_[index].bytes += page->footprint();
  };
  while (!frames.empty()) {
    const FateFrame frame = take_fate_frame(frames);
    const auto index = static_cast<std::size_t>(class_of(frame.state));
    Queue& queue = queues_[index];
    if (!open[index]) {
      open[index] = &queue.pages.emplace_back(Page{++last_serial_ * fate_classes + index, queue.frames + 1});
      open[index]->frames.reserve(std::min(frames.size(), page_bytes + kib) + frame.bytes.size());
      mark_unsaved(open[index]->key);
    }
    Page& page = *open[index];
    link(queue, page, frame, page.frames.size());
    page.frames += frame.bytes;
    if (page.frames.size() >= page_bytes) close(index);
  }
  for (std::size_t index = 0; index < fate_classes; ++index) close(index);
}

void FateBook::link(Queue& queue, Page& page, const FateFrame& frame, std::size_t at) {
  queue.newest.resize(fate_chains);
  const std::uint64_t before = std::exchange(queue.newest[chain_of(frame.owner)], ++queue.frames);
  const bool goes_on = before >= queue.pages.front().first;
  page.links.push_back(
      {static_cast<std::uint32_t>(at), static_cast<std::uint32_t>(goes_on ? queue.frames - before : 0)});
  page.last = std::max(page.last, frame.time);
}

void FateBook::mark_unsaved(std::uint64_t key) {
  if (is_saved_) unsaved_.insert(key);
}

void FateBook::trim(Time now) {
  for (std::size_t index = 0; index < fate_classes; ++index) {
    Queue& queue = queues_[index];
    // A topic's record is made when its message is published.
    const bool is_of_topics = static_cast<FateClass>(index) == FateClass::topics;
    const Time too_old = now - fate_time - (is_of_topics ? limits_.max_ttl : Duration());
    while (!queue.pages.empty()) {
      const Page& page = queue.pages.front();
      if (page.last >= too_old) {
        if (queue.bytes <= limits_.fate_bytes / fate_classes) break;
        queue.forgotten_until = std::max(queue.forgotten_until, page.last + Duration(1));
        mark_unsaved(index);
      }
      mark_unsaved(page.key);
      queue.bytes -= page.footprint();
      queue.pages.pop_front();
    }
  }
}

void FateBook::for_each_frame(const Queue& queue, std::string_view owner,
                              const std::function<bool(std::size_t, std::size_t, const FateFrame&)>& visit) {
  if (queue.pages.empty()) return;
  for (std::uint64_t number = queue.newest[chain_of(owner)]; number >= queue.pages.front().first;) {
    const auto page = std::prev(std::ranges::upper_bound(queue.pages, number, {}, &Page::first));
    const Link link = page->links[number - page->first];
    std::string_view rest = std::string_view(page->frames).substr(link.at);
    const FateFrame frame = take_fate_frame(rest);
    if (frame.owner == owner && !visit(static_cast<std::size_t>(page - queue.pages.begin()), link.at, frame)) return;
    number = link.back == 0 ? 0 : number - link.back;
  }
}

void FateBook::read(Fates& fates) const {
  constexpr std::size_t most_bytes = 4 * mib;
  const bool is_for_topic = !fates.query().topic.empty();
  for (std::size_t index = 0; index < fate_classes; ++index) {
    if (is_for_topic == (static_cast<FateClass>(index) == FateClass::topics))
      fates.note_forgotten(queues_[index].forgotten_until);
    std::size_t bytes = 0;
    for_each_frame(queues_[index], fates.query().owner(), [&](std::size_t, std::size_t, const FateFrame& frame) {
      bytes += frame.bytes.size();
      bytes <= most_bytes ? fates.add(frame.bytes) : fates.note_forgotten(frame.time + Duration(1));
      return bytes <= most_bytes;
    });
  }
}

void FateBook::advance(Search& search) const {
  constexpr std::size_t most_bytes = 4 * mib;
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < fate_classes && !search.is_done; ++index) {
    const auto& pages = queues_[index].pages;
    std::uint64_t& next_key = search.next_keys[index];
    for (auto page = std::ranges::lower_bound(pages, next_key, {}, &Page::key); page != pages.end(); ++page) {
      if (bytes >= most_bytes) return;
      bytes += page->frames.size();
      next_key = page->key + 1;
      add_owners(page->frames, search.found);
    }
  }
  search.is_done = true;
}

void FateBook::erase(std::string_view owner) {
  for (Queue& queue : queues_) {
    for_each_frame(queue, owner, [&](std::size_t page, std::size_t at, const FateFrame&) {
      blank_fate_frame(queue.pages[page].frames, at);
      mark_unsaved(queue.pages[page].key);
      return true;
    });
  }
}

std::size_t FateBook::bytes() const {
  std::size_t bytes = 0;
  for (const Queue& queue : queues_) bytes += queue.bytes;
  return bytes;
}

void FateBook::restore(std::uint64_t key, std::string_view bytes, Time now) {
  Queue& queue = queues_[key % fate_classes];
  last_serial_ = std::max(last_serial_, key / fate_classes);
  if (bytes.empty()) {
    queue.forgotten_until = now;
    mark_unsaved(key);
    return mark_unsaved(key % fate_classes);
  }
  if (key < fate_classes) return void(queue.forgotten_until = encoding::decode<Time>(bytes));
  Page& page = queue.pages.emplace_back(Page{key, queue.frames + 1, std::string(bytes)});
  while (!bytes.empty()) {
    const std::size_t at = page.frames.size() - bytes.size();
    link(queue, page, take_fate_frame(bytes), at);
  }
  queue.bytes += page.footprint();
}

void FateBook::for_each_unsaved(const std::function<void(std::uint64_t, std::string_view)>& visit) const {
  for (const std::uint64_t key : unsaved_) {
    const Queue& queue = queues_[key % fate_classes];
    if (key < fate_classes) {
      visit(key, encoding::encode(queue.forgotten_until));
      continue;
    }
    const auto page = std::ranges::lower_bound(queue.pages, key, {}, &Page::key);
    visit(key, page != queue.pages.end() && page->key == key ? std::string_view(page->frames) : "");
  }
}

}  // namespace ramen
