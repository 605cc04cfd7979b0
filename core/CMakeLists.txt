find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
ramen_library(ramen_core)
target_link_libraries(ramen_core PUBLIC fmt::fmt PRIVATE PkgConfig::xxhash)
