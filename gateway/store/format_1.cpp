#include "gateway/store/format_1.hpp"

#include "core/encoding.hpp"

namespace ramen::format_1 {
namespace {

void text_fields(auto& io, encoding::Is<MessageTexts> auto& texts) {
  io(texts.json, texts.type, texts.topic, texts.dedup_key, texts.device, texts.app, texts.trail, texts.original);
}

void other_fields(auto& io, encoding::Is<Publication> auto& publication) {
  Message& message = *publication.message;
  io(message.position, message.id, message.published_at, message.expires_at, message.priority, message.receipt,
     publication.users);
}

}  // namespace

void append_publication(std::string& out, const Publication& publication) {
  encoding::Writer write(out);
  const MessageTexts texts = publication.message->texts();
  text_fields(write, texts);
  other_fields(write, publication);
}

Publication take_publication(std::string_view& bytes) {
  encoding::Reader read(bytes);
  MessageTexts texts;
  text_fields(read, texts);
  const std::string topic = normal_topic(std::string(texts.topic));
  texts.topic = topic;
  Publication publication{std::make_shared<Message>(texts), {}, {}};
  other_fields(read, publication);
  return publication;
}

TopicSet normal_topics(const TopicSet& topics) {
  TopicSet normal;
  for (const auto& topic : topics.list()) normal.add(normal_topic(topic));
  return normal;
}

std::string encode_texts(const std::vector<std::string>& texts) {
  return encoding::encode(texts);
}

std::vector<std::string> decode_texts(std::string_view bytes, std::size_t count) {
  std::vector<std::string> texts;
  try {
    texts = encoding::decode<std::vector<std::string>>(bytes);
  } catch (const encoding::Damaged&) {
    texts.clear();
  }
  texts.resize(count);
  return texts;
}

}  // namespace ramen::format_1
