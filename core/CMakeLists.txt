find_package(ZLIB REQUIRED)
ramen_library(ramen_core)
target_link_libraries(ramen_core PUBLIC fmt::fmt PRIVATE ZLIB::ZLIB)
