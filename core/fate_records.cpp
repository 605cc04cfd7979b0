#include "core/fate_records.hpp"

#include <algorithm>
#include <array>

#include "core/encoding.hpp"

namespace ramen {
namespace {

// A frame is its size, and then its state, time, owner, device and app. Each entry is flags, an id and when it was
// published; and then the rest of a `FateEntry`, unless that is as in the entry before.
constexpr std::size_t frame_size_bytes = 4;
constexpr std::size_t fate_entry_bytes = 25;
constexpr std::size_t full_frame_bytes = kib;
constexpr unsigned sent_flag = 1;
constexpr unsigned alike_flag = 2;

}  // namespace

FateClass class_of(MessageState state) {
  if (!has_ended(state)) return FateClass::topics;
  if (state == MessageState::acked) return FateClass::acks;
  return state == MessageState::expired || state == MessageState::dropped ? FateClass::losses : FateClass::routine;
}

FateFrame take_fate_frame(std::string_view& frames) {
  const std::size_t size = encoding::get_fixed(frames, 0, frame_size_bytes);
  if (size < frame_size_bytes || size > frames.size()) throw encoding::Damaged();
  FateFrame frame;
  frame.bytes = frames.substr(0, size);
  frame.entries = frame.bytes.substr(frame_size_bytes);
  encoding::Reader{frame.entries}(frame.state, frame.time, frame.owner, frame.device, frame.app);
  if (frame.state > MessageState::unheard) throw encoding::Damaged();
  frames.remove_prefix(size);
  return frame;
}

void blank_fate_frame(std::string& frames, std::size_t at) {
  const std::size_t size = encoding::get_fixed(frames, at, frame_size_bytes);
  std::fill_n(frames.data() + at + frame_size_bytes, size - frame_size_bytes, '\0');
}

bool FateFrame::take_entry(FateEntry& entry) {
  if (entries.empty()) return false;
  const auto flags = encoding::get_fixed(entries, 0, 1);
  entry.was_sent = (flags & sent_flag) != 0;
  entry.id = {encoding::get_fixed(entries, 1, 8), encoding::get_fixed(entries, 9, 8)};
  entry.published_at = Time(Duration(static_cast<Duration::rep>(encoding::get_fixed(entries, 17, 8))));
  entries.remove_prefix(fate_entry_bytes);
  if ((flags & alike_flag) == 0)
    encoding::Reader{entries}(entry.ttl, entry.priority, entry.device, entry.app, entry.type);
  return true;
}

void FateWriter::add(Run& run, const Subject& subject, MessageState state, const Message& message, bool was_sent) {
  const bool goes_on = run == run_ && state == state_ && frames_.size() - frame_at_ < full_frame_bytes;
  if (!goes_on) {
    run = ++run_;
    state_ = state;
    frame_at_ = frames_.size();
    frames_.append(frame_size_bytes, '\0');
    encoding::Writer{frames_}(state, subject.time, subject.owner, subject.device, subject.app);
  }
  const Duration ttl = message.expires_at - message.published_at;
  const bool has_address = !message.device().empty() || !message.app().empty();
  const bool is_alike = goes_on && ttl == ttl_ && message.priority == priority_ && !has_address && !has_address_ &&
                        message.type() == std::string_view(frames_.data() + type_at_, type_bytes_);

  std::array<char, fate_entry_bytes> entry{static_cast<char>((was_sent ? sent_flag : 0) | (is_alike ? alike_flag : 0))};
  encoding::put_fixed(&entry[1], message.id.high, 8);
  encoding::put_fixed(&entry[9], message.id.low, 8);
  encoding::put_fixed(&entry[17], static_cast<std::uint64_t>(message.published_at.time_since_epoch().count()), 8);
  frames_.append(entry.data(), entry.size());
  if (!is_alike) {
    encoding::Writer{frames_}(ttl, message.priority, message.device(), message.app(), message.type());
    ttl_ = ttl;
    priority_ = message.priority;
    has_address_ = has_address;
    type_bytes_ = message.type().size();
    type_at_ = frames_.size() - type_bytes_;
  }
  encoding::put_fixed(&frames_[frame_at_], frames_.size() - frame_at_, frame_size_bytes);
}

std::string FateWriter::take() {
  ++run_;
  return std::exchange(frames_, {});
}

}  // namespace ramen
