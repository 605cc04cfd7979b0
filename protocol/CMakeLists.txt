ramen_library(ramen_protocol)
target_link_libraries(ramen_protocol PUBLIC ramen_core nlohmann_json::nlohmann_json PRIVATE OpenSSL::Crypto)
