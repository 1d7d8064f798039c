# Only the `address` preset can link these. Every preset declares them, so that they are linted.
add_custom_target(fuzzers)

add_library(fuzz_target OBJECT EXCLUDE_FROM_ALL target.cc)
target_include_directories(fuzz_target PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_target PUBLIC base)
podium_compile_as(fuzz_target optimised)

# NAME_fuzzer, from NAME_fuzzer.cc and the layers and libraries that follow.
function(podium_fuzzer name)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cc)
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_target ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  podium_compile_as(${name}_fuzzer optimised)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

add_library(test_files OBJECT EXCLUDE_FROM_ALL ../unit/inputs/files/files.cc)
target_include_directories(test_files PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_files PUBLIC files GTest::gmock)
podium_compile_as(test_files test)

podium_fuzzer(avro iceberg)
podium_fuzzer(deletion_vector lake)
podium_fuzzer(delta_log publish)
podium_fuzzer(file_detection test_files)
podium_fuzzer(hudi_log publish)
podium_fuzzer(hudi_value publish)
podium_fuzzer(index_run state)
podium_fuzzer(model_file learning)
podium_fuzzer(score ranking)
podium_fuzzer(write_ahead_log streams)
podium_fuzzer(xlsx test_files)
