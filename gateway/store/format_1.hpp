#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/message.hpp"
#include "core/topic.hpp"

/// Messages and texts as format 1 has them: on Redis, and in a file that has yet to be migrated.
namespace ramen::format_1 {

void append_publication(std::string& out, const Publication& publication);

/// Reads the first of `bytes`, and moves past it. Throws `std::runtime_error` if it is damaged.
Publication take_publication(std::string_view& bytes);

/// It took rooms' names as they came.
TopicSet normal_topics(const TopicSet& topics);

std::string encode_texts(const std::vector<std::string>& texts);

/// Gives `count` texts; if `bytes` is damaged, some are empty.
std::vector<std::string> decode_texts(std::string_view bytes, std::size_t count);

}  // namespace ramen::format_1
