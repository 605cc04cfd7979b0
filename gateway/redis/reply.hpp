#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "core/error.hpp"

struct redisReply;

namespace ramen::redis {

/// A view of an answer, or of a part of one. What is missing, or of another type, reads as empty or 0.
class Reply {
 public:
  explicit Reply(const redisReply* reply = nullptr) : reply_(reply) {}

  bool is_error() const;
  bool is_null() const;
  std::string_view text() const;
  std::int64_t integer() const;
  std::uint64_t count() const { return static_cast<std::uint64_t>(integer()); }

  std::size_t size() const;
  Reply operator[](std::size_t index) const;

  struct Iterator {
    Reply operator*() const { return Reply(array)[index]; }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;

    const redisReply* array;
    std::size_t index;
  };
  Iterator begin() const { return {reply_, 0}; }
  Iterator end() const { return {reply_, size()}; }

 private:
  const redisReply* reply_;
};

using OwnedReply = std::shared_ptr<const redisReply>;

/// The reply is good until this returns. After an error, the command may or may not have been carried out.
using OnReply = std::function<void(const Result<Reply>&)>;

}  // namespace ramen::redis
