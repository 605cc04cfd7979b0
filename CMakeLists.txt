cmake_minimum_required(VERSION 3.25)
project(ramen-gateway VERSION 0.1.0 DESCRIPTION "Push gateway with a mailbox for each device" LANGUAGES CXX)

option(RAMEN_GRPC "Build the gRPC services and relaying" ON)
option(RAMEN_TESTS "Build the tests and the load generator" OFF)
option(RAMEN_FUZZ "Build the libFuzzer targets (clang only)" OFF)
option(RAMEN_WERROR "Treat warnings as errors" OFF)
set(RAMEN_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Compiling a folder as one unit halves the time of a full build, and of linting.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_options(-Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${RAMEN_WERROR}>:-Werror>)
# g++ 12 reports overlaps and overflows that cannot happen inside std::string (its bugs 105329 and 105651).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# It also takes the sources of a unity build for headers, where an anonymous namespace would be a mistake.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(RAMEN_SANITIZE)
  add_compile_options(-fsanitize=${RAMEN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${RAMEN_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)

# Lets the target's users include this folder's headers as "folder/name.hpp". They do so through a directory that holds
# a link to this folder alone, so that including a folder that was not linked fails to build.
function(ramen_include_directory target)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/include/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
endfunction()

# Makes a library of the sources in and below this folder.
function(ramen_library target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} STATIC ${sources})
  ramen_include_directory(${target})
endfunction()

add_subdirectory(core)
add_subdirectory(protocol)
add_subdirectory(gateway)
add_subdirectory(packaging)
if(RAMEN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
