find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

ramen_library(ramen_gateway)

# embed(FUNCTION FILE...)
function(embed function)
  set(files ${ARGN})
  add_custom_command(
    OUTPUT ${function}.cpp
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DFUNCTION=${function} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS embed.cmake ${files}
    VERBATIM)
  target_sources(ramen_gateway PRIVATE ${function}.cpp)
endfunction()

set(web ${PROJECT_SOURCE_DIR}/web)
find_program(esbuild esbuild REQUIRED)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/ramen.js)
file(GLOB modules CONFIGURE_DEPENDS ${web}/client/*.js)
# From the root, so that the paths in the bundle's comments are the same on any machine.
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${esbuild} web/ramen.js --bundle --format=esm --target=es2022 --log-level=warning --outfile=${bundle}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${web}/ramen.js ${modules}
  VERBATIM)
file(GLOB pages CONFIGURE_DEPENDS ${web}/*.html ${web}/*.js ${web}/*.css ${web}/*.svg routes/*.json)
list(REMOVE_ITEM pages ${web}/ramen.js)
embed(embedded_file ${pages} ${bundle})
file(GLOB scripts CONFIGURE_DEPENDS store/redis/*.lua)
embed(embedded_script ${scripts})

target_link_libraries(
  ramen_gateway
  PUBLIC ramen_protocol Boost::headers Threads::Threads
  PRIVATE Boost::url CLI11::CLI11 CURL::libcurl OpenSSL::SSL PkgConfig::hiredis SQLite::SQLite3 prometheus-cpp::core
          spdlog::spdlog tomlplusplus::tomlplusplus)
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_DEFINITIONS RAMEN_VERSION="${PROJECT_VERSION}")

if(RAMEN_GRPC)
  pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++ protobuf)
  find_library(grpc_reflection grpc++_reflection REQUIRED)
  find_program(protoc protoc REQUIRED)
  set(names health ramen transistor)
  list(TRANSFORM names REPLACE ".+" "${PROJECT_SOURCE_DIR}/protocol/\\0.proto" OUTPUT_VARIABLE schemas)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/schemas)
  list(TRANSFORM names REPLACE ".+" "${generated}/\\0.pb.cc" OUTPUT_VARIABLE generated_sources)
  list(TRANSFORM names REPLACE ".+" "${generated}/\\0.pb.h" OUTPUT_VARIABLE generated_headers)
  file(MAKE_DIRECTORY ${generated})
  add_custom_command(
    OUTPUT ${generated_sources}
    BYPRODUCTS ${generated_headers}
    COMMAND ${protoc} -I ${PROJECT_SOURCE_DIR}/protocol --cpp_out ${generated} ${schemas}
    DEPENDS ${schemas}
    VERBATIM)
  add_library(ramen_schemas STATIC ${generated_sources})
  target_compile_options(ramen_schemas PRIVATE -w)
  set_target_properties(ramen_schemas PROPERTIES UNITY_BUILD OFF)
  target_include_directories(ramen_schemas SYSTEM PUBLIC ${generated})
  target_link_libraries(ramen_schemas PUBLIC ${grpc_reflection} PkgConfig::grpc)

  file(GLOB sources CONFIGURE_DEPENDS grpc/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/left_out\\.cpp$")
  target_sources(ramen_gateway PRIVATE ${sources})
  target_link_libraries(ramen_gateway PRIVATE ramen_schemas)
else()
  target_sources(ramen_gateway PRIVATE grpc/left_out.cpp)
endif()

# A unity build takes one folder at a time, so a name that is local to a file must not recur in its folder.
set_target_properties(ramen_gateway PROPERTIES UNITY_BUILD_MODE GROUP)
file(GLOB_RECURSE sources *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

add_executable(ramen-gateway main.cpp)
if(NOT RAMEN_SANITIZE)
  # It takes the place of glibc's malloc, which is slow when one thread frees what another made, as the store does.
  # Version 3.0 keeps so much freed memory that the peak passes the limits, and no later one has been tried.
  find_package(mimalloc CONFIG REQUIRED)
  if(mimalloc_VERSION VERSION_LESS 3)
    target_link_libraries(ramen-gateway PRIVATE mimalloc)
  endif()
endif()
target_link_libraries(ramen-gateway PRIVATE ramen_gateway)
