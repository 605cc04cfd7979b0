#pragma once

#include "core/error.hpp"
#include "core/topic.hpp"

namespace ramen {

// The bodies of small HTTP answers.

std::string error_answer(const Error& error);
std::string status_answer(std::string_view status);
std::string ack_answer(std::size_t pending);
std::string topics_answer(const TopicSet& topics);
std::string deleted_answer();

}  // namespace ramen
