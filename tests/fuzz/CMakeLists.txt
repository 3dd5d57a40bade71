# The targets are run by two programs: libFuzzer's, and a quick test that needs no Clang.
add_library(gemel_fuzz STATIC
  files.cc mutator.cc requests.cc sandbox.cc scripts.cc target.cc transcript_seeds.cc wires.cc)
target_include_directories(gemel_fuzz PUBLIC ..)
target_link_libraries(gemel_fuzz PUBLIC gemel_base
  PRIVATE gemel_bench gemel_cluster_sim gemel_media gemel_shell gemel_transfer gemel_validate)
target_compile_definitions(gemel_fuzz PRIVATE GEMEL_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
gemel_warnings(gemel_fuzz)

add_executable(fuzz_test fuzz_test.cc)
target_link_libraries(fuzz_test PRIVATE gemel_fuzz GTest::gtest_main)
gemel_warnings(fuzz_test)
gtest_discover_tests(fuzz_test NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)

# Every preset compiles this, so that it is linted, but only one can link it.
add_library(gemel_fuzz_entry OBJECT libfuzzer_entry.cc)
target_link_libraries(gemel_fuzz_entry PUBLIC gemel_fuzz)
gemel_warnings(gemel_fuzz_entry)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  # Only the product's branches should guide the search.
  target_compile_options(gemel_fuzz PUBLIC -fno-sanitize=fuzzer-no-link)
  add_executable(gemel-fuzz EXCLUDE_FROM_ALL)
  target_link_libraries(gemel-fuzz PRIVATE gemel_fuzz_entry)
  target_link_options(gemel-fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(gemel-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
else()
  target_compile_options(gemel_fuzz PUBLIC -O0)
endif()
