# Optimising test code would triple its compile time. No file of src/ may follow suit: the linker
# could pick its unoptimised copy of a template for the whole program.
set(PODIUM_TEST_OPTIONS -O0)

option(PODIUM_PRECOMPILE "Precompile the standard and test headers" OFF)
if(PODIUM_PRECOMPILE)
  # A file with definitions of its own may have to parse them.
  set(CMAKE_PCH_WARN_INVALID OFF)
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  # Named without a path, the header is the same in every checkout, so they share ccache's objects.
  include_directories(${PROJECT_SOURCE_DIR}/cmake)
  foreach(kind source test)
    add_library(${kind}_headers OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cc)
    target_precompile_headers(${kind}_headers PRIVATE <standard_headers.h>)
  endforeach()
  target_precompile_headers(test_headers PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
  target_compile_options(test_headers PRIVATE ${PODIUM_TEST_OPTIONS})
  target_link_libraries(test_headers PRIVATE GTest::gmock)
endif()

function(podium_reuse_headers target kind)
  if(PODIUM_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM ${kind}_headers)
  endif()
endfunction()
