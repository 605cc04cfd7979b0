#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <string>

namespace ramen {

inline grpc::ByteBuffer buffer_of(const std::string& frame) {
  const grpc::Slice slice(frame);
  return {&slice, 1};
}

inline std::string take_frame(grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  buffer.DumpToSingleSlice(&slice);
  buffer.Clear();
  return {slice.begin(), slice.end()};
}

}  // namespace ramen
