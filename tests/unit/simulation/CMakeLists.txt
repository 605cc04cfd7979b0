file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ramen-simulation ${sources})
target_include_directories(ramen-simulation PRIVATE ..)
# Unlike the other tests, it takes longer to run than to optimise.
target_compile_options(ramen-simulation PRIVATE -O1)
target_link_libraries(ramen-simulation PRIVATE ramen_store_embedded ramen_test_main)

add_test(NAME simulation COMMAND ramen-simulation)
set_tests_properties(simulation PROPERTIES LABELS unit)
