find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

# A library for each line of layers.txt: api/http is ramen_api_http. Each compiles as one unit, so a name that is local
# to a file must not recur in its folder.
set(left_out_without_grpc rpc api/grpc services/relay)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS layers.txt)
file(STRINGS layers.txt layers REGEX "^[a-z]")
foreach(layer IN LISTS layers)
  string(REGEX MATCHALL "[a-z/]+" uses ${layer})
  if(NOT RAMEN_GRPC)
    list(GET uses 0 folder)
    if(folder IN_LIST left_out_without_grpc)
      continue()
    endif()
    list(REMOVE_ITEM uses ${left_out_without_grpc})
  endif()
  list(POP_FRONT uses folder)
  string(MAKE_C_IDENTIFIER ramen/${folder} target)
  list(TRANSFORM uses REPLACE "/" "_")
  list(TRANSFORM uses PREPEND ramen_)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|without_grpc)\\.cpp$")
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${uses})
endforeach()

ramen_include_directory(ramen_base)
target_link_libraries(ramen_base PUBLIC ramen_protocol Boost::headers Threads::Threads PRIVATE spdlog::spdlog)
target_link_libraries(ramen_net PRIVATE Boost::url CURL::libcurl OpenSSL::SSL)
target_link_libraries(ramen_redis PRIVATE PkgConfig::hiredis)
target_link_libraries(ramen_config PUBLIC tomlplusplus::tomlplusplus)
target_link_libraries(ramen_store_embedded PRIVATE SQLite::SQLite3)
target_link_libraries(ramen_api_http PUBLIC prometheus-cpp::core)
target_link_libraries(ramen_app_commands PRIVATE CLI11::CLI11)
target_compile_definitions(ramen_app_commands PRIVATE RAMEN_VERSION="${PROJECT_VERSION}")

# embed(TARGET FUNCTION HEADER FILE...) generates the FUNCTION that HEADER declares, which gives the files by name.
function(embed target function header)
  add_custom_command(
    OUTPUT ${function}.cpp
    COMMAND ${CMAKE_COMMAND} "-DFILES=${ARGN}" -DFUNCTION=${function} -DHEADER=${header} -P
            ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS embed.cmake ${ARGN}
    VERBATIM)
  target_sources(${target} PRIVATE ${function}.cpp)
  set_source_files_properties(${function}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

find_program(esbuild esbuild REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/ramen.js)
file(GLOB modules CONFIGURE_DEPENDS ${web}/client/*.js)
# Names are kept, for stack traces.
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${esbuild} web/ramen.js --bundle --format=esm --target=es2022 --minify-whitespace --log-level=warning
          --outfile=${bundle}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${web}/ramen.js ${modules}
  VERBATIM)
file(GLOB pages CONFIGURE_DEPENDS ${web}/*.html ${web}/*.js ${web}/*.css ${web}/*.svg api/http/*.json)
list(REMOVE_ITEM pages ${web}/ramen.js)
embed(ramen_api_http embedded_file api/http/embedded_files.hpp ${pages} ${bundle})
file(GLOB scripts CONFIGURE_DEPENDS store/redis/*.lua)
embed(ramen_store_redis embedded_script store/redis/embedded_scripts.hpp ${scripts})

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
  target_link_libraries(ramen_rpc PUBLIC ramen_schemas)
else()
  target_sources(ramen_app PRIVATE app/without_grpc.cpp)
endif()

add_executable(ramen-gateway app/commands/main.cpp)
if(NOT RAMEN_SANITIZE)
  # It takes the place of glibc's malloc, which is slow when one thread frees what another made, as the store does.
  # Version 3.0 keeps so much freed memory that the peak passes the limits.
  find_package(mimalloc CONFIG REQUIRED)
  if(mimalloc_VERSION VERSION_LESS 3)
    target_link_libraries(ramen-gateway PRIVATE mimalloc)
  endif()
endif()
target_link_libraries(ramen-gateway PRIVATE ramen_app_commands)
