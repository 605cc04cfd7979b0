#include "protocol/answers.hpp"

#include "protocol/json_writer.hpp"

namespace ramen {

std::string error_answer(const Error& error) {
  return json_text({{"error", {{"code", error.code}, {"message", error.message}}}});
}

std::string status_answer(std::string_view status) {
  return json_text({{"status", status}});
}

std::string ack_answer(std::size_t pending) {
  return json_text({{"pending", pending}});
}

std::string topics_answer(const TopicSet& topics) {
  return json_text({{"topics", topics.list()}});
}

std::string deleted_answer() {
  return json_text({{"deleted", true}});
}

}  // namespace ramen
