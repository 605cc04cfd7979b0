#pragma once

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>

#include <string>

#include "gateway/base/log.hpp"

namespace ramen {

/// Any peer can make gRPC and protobuf complain, so their lines go to the debug log.
inline void capture_library_logs() {
  gpr_set_log_function([](gpr_log_func_args* line) { log::debug("gRPC: {}", line->message); });
  google::protobuf::SetLogHandler([](auto /*level*/, const char* /*file*/, int /*line*/, const std::string& text) {
    log::debug("protobuf: {}", text);
  });
}

}  // namespace ramen
