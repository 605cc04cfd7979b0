file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(ramen-gateway-tests ${sources})
target_include_directories(ramen-gateway-tests PRIVATE ..)
target_link_libraries(ramen-gateway-tests PRIVATE ramen_app ramen_test_main)

add_test(NAME gateway COMMAND ramen-gateway-tests)
set_tests_properties(gateway PROPERTIES LABELS unit)
