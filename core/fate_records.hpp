#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/fates.hpp"

namespace ramen {

// Records of fates as they are stored: frames, one after another. A frame is a run of messages that came to one state
// at one time and device, as those of an ack do. Every message makes a record, so they are cheap to write.

/// Each has its own room, so that a flood of one kind pushes out no record of another.
enum class FateClass : std::uint8_t { acks, losses, routine, topics };
inline constexpr std::size_t fate_classes = 4;

FateClass class_of(MessageState state);

struct FateEntry {
  MessageId id;
  Time published_at;
  bool was_sent = false;
  Duration ttl{};
  Priority priority = Priority::medium;
  std::string_view type;
  std::string_view device;  ///< With `app`, its address.
  std::string_view app;
};

struct FateFrame {
  /// False after the last. `entry` must be the one that it filled before. Throws `encoding::Damaged`.
  bool take_entry(FateEntry& entry);

  std::string_view bytes;  ///< All of it.
  MessageState state = MessageState::acked;
  Time time;
  std::string_view owner;   ///< Empty if it has been erased.
  std::string_view device;  ///< Empty if it is for none.
  std::string_view app;
  std::string_view entries;
};

/// Reads the first of `frames`, and moves past it. Throws `encoding::Damaged`.
FateFrame take_fate_frame(std::string_view& frames);

/// Leaves nothing of the frame at `at` but its size.
void blank_fate_frame(std::string& frames, std::size_t at);

class FateWriter {
 public:
  /// Whose records, and of when.
  struct Subject {
    std::string_view owner;
    Time time;
    std::string_view device = {};
    std::string_view app = {};
  };

  /// Lets records share a frame. It starts as 0, and must be used with one subject only.
  using Run = std::uint64_t;

  void add(Run& run, const Subject& subject, MessageState state, const Message& message, bool was_sent = false);

  void add(const Subject& subject, MessageState state, const Message& message, bool was_sent = false) {
    Run run = 0;
    add(run, subject, state, message, was_sent);
  }

  void add_frames(std::string_view frames) {
    ++run_;
    frames_ += frames;
  }

  const std::string& frames() const { return frames_; }
  std::string take();

 private:
  std::string frames_;
  Run run_ = 1;  ///< Of the open frame.
  std::size_t frame_at_ = 0;

  // Of the last record.
  std::size_t type_at_ = 0;
  std::size_t type_bytes_ = 0;
  Duration ttl_{};
  MessageState state_ = MessageState::acked;
  Priority priority_ = Priority::medium;
  bool has_address_ = false;
};

}  // namespace ramen
