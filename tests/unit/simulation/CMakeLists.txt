# Unlike the other tests, it takes longer to run than to optimise.
add_compile_options(-O1)

file(GLOB sources CONFIGURE_DEPENDS cluster/*.cpp)
add_library(ramen_cluster_simulation OBJECT ${sources})
target_include_directories(ramen_cluster_simulation PRIVATE ..)
target_link_libraries(ramen_cluster_simulation PRIVATE ramen_store_shared ramen_test_main)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ramen-simulation ${sources})
target_include_directories(ramen-simulation PRIVATE ..)
target_link_libraries(ramen-simulation PRIVATE ramen_cluster_simulation ramen_store_embedded ramen_test_main)

add_test(NAME simulation COMMAND ramen-simulation)
set_tests_properties(simulation PROPERTIES LABELS unit)
