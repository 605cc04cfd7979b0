#include "gateway/store/embedded/message_rows.hpp"

#include "core/checksum.hpp"
#include "core/encoding.hpp"

namespace ramen::message_rows {
namespace {

using encoding::Is;

void header_texts(auto& io, Is<MessageTexts> auto& texts, Is<PayloadSize> auto& size) {
  io(texts.type, texts.topic, texts.dedup_key, texts.device, texts.app, texts.trail, size.json, size.original);
}

void header_fields(auto& io, Is<Message> auto& message) {
  io(message.id);
  encoding::message_fields(io, message);
}

}  // namespace

bool Frame::is_sound() const {
  return checksum == ramen::checksum(position, {text});
}

void append(std::string& headers, std::string& payloads, const Publication& publication) {
  const Message& message = *publication.message;
  const MessageTexts texts = message.texts();
  const PayloadSize size = message.payload_size();
  thread_local std::string header;
  header.clear();
  encoding::Writer write(header);
  header_texts(write, texts, size);
  header_fields(write, message);
  write(publication.users, publication.client);
  append(headers, {message.position, header, checksum(message.position, {header})});

  encoding::Writer{payloads}(message.position, message.payload_bytes());
  const std::size_t start = payloads.size();
  payloads.append(texts.json).append(texts.original);
  encoding::Writer{payloads}(checksum(message.position, {std::string_view(payloads).substr(start)}));
}

void append(std::string& blob, const Frame& frame) {
  encoding::Writer{blob}(frame.position, frame.text, frame.checksum);
}

bool for_each_frame(std::string_view blob, const std::function<void(const Frame&)>& visit) {
  while (!blob.empty()) {
    Frame frame{.text = {}, .size = blob.size()};
    try {
      encoding::Reader{blob}(frame.position, frame.text, frame.checksum);
    } catch (const encoding::Damaged&) {
      return false;
    }
    frame.size -= blob.size();
    visit(frame);
  }
  return true;
}

Publication read_header(const Frame& frame) {
  std::string_view bytes = frame.text;
  encoding::Reader read(bytes);
  MessageTexts texts;
  PayloadSize size;
  header_texts(read, texts, size);
  Publication publication{std::make_shared<Message>(texts, size), {}, {}};
  publication.message->position = frame.position;
  header_fields(read, *publication.message);
  read(publication.users, publication.client);
  return publication;
}

std::shared_ptr<Message> read_payload(const Message& header, const Frame& frame) {
  if (!frame.is_sound() || frame.text.size() != header.payload_bytes()) return nullptr;
  return header.with_payload(frame.text.substr(0, header.size()), frame.text.substr(header.size()));
}

}  // namespace ramen::message_rows
