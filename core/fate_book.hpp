#pragma once

#include <array>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/fate_records.hpp"
#include "core/limits.hpp"

namespace ramen {

/// All the records of fates that a single process has. Each class is a queue of pages, whose oldest go first. A store
/// keeps a copy of each page under its key.
class FateBook {
 public:
  /// Without `is_saved`, no one asks for its changes.
  FateBook(const Limits& limits, bool is_saved) : limits_(limits), is_saved_(is_saved) {}

  /// Takes what a `FateWriter` has written.
  void add(std::string_view frames);

  /// Lets go of what is too old, or too much.
  void trim(Time now);

  void read(Fates& fates) const;

  struct Search {
    RecipientSearch found;
    std::array<std::uint64_t, fate_classes> next_keys{};
    bool is_done = false;
  };

  /// Adds whoever has a record of the message. It has no index for that, so each call searches only some more pages.
  void advance(Search& search) const;
  void erase(std::string_view owner);
  std::size_t bytes() const;

  /// Gives it a saved page, in the order of their keys. Empty `bytes` stand for one that was damaged.
  void restore(std::uint64_t key, std::string_view bytes, Time now);

  /// Visits each page that has changed since `mark_saved`. One that has gone has no bytes.
  void for_each_unsaved(const std::function<void(std::uint64_t key, std::string_view bytes)>& visit) const;
  void mark_saved() { unsaved_.clear(); }

 private:
  /// Frames are numbered from 1. Those whose owners have the same hash are a chain, from the newest back.
  struct Link {
    std::uint32_t at;    ///< In its page.
    std::uint32_t back;  ///< How many frames earlier the next is; 0 for none.
  };

  struct Page {
    std::size_t footprint() const { return sizeof(Page) + frames.capacity() + links.capacity() * sizeof(Link); }

    std::uint64_t key = 0;
    std::uint64_t first = 0;  ///< The number of its first frame.
    std::string frames = {};
    std::vector<Link> links = {};
    Time last = {};  ///< Of its newest frame.
  };

  struct Queue {
    std::deque<Page> pages;
    std::vector<std::uint64_t> newest;  ///< By hash.
    std::uint64_t frames = 0;
    std::size_t bytes = 0;
    Time forgotten_until;  ///< It is saved as a page, with the class for its key.
  };

  /// Until `visit` returns false.
  static void for_each_frame(const Queue& queue, std::string_view owner,
                             const std::function<bool(std::size_t page, std::size_t at, const FateFrame&)>& visit);
  static void link(Queue& queue, Page& page, const FateFrame& frame, std::size_t at);
  void mark_unsaved(std::uint64_t key);

  const Limits& limits_;
  bool is_saved_;
  std::array<Queue, fate_classes> queues_;
  std::uint64_t last_serial_ = 0;  ///< A page's key is a serial, times the number of classes, plus its class.
  std::set<std::uint64_t> unsaved_;
};

}  // namespace ramen
