find_package(doctest REQUIRED)

# Optimising the tests would take far longer than running them.
add_compile_options(-O0)

add_library(ramen_test_main OBJECT main.cpp)
target_link_libraries(ramen_test_main PUBLIC doctest::doctest)
# The plain asserts expand to a try block each, which is most of what compiling and linting a test would cost.
target_compile_definitions(ramen_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(ramen-unit-tests ${sources})
target_link_libraries(ramen-unit-tests PRIVATE ramen_protocol ramen_test_main nlohmann_json::nlohmann_json)

add_test(NAME unit COMMAND ramen-unit-tests)
set_tests_properties(unit PROPERTIES LABELS unit)

add_subdirectory(gateway)
add_subdirectory(simulation)
