# The three kinds of C++ file, with their options. Leaving a file unoptimised halves its compile time.
set(PODIUM_OPTIONS_optimised "")
# At -O0 the standard library adds assertions, which would put the checkout's path in the program.
set(PODIUM_OPTIONS_unoptimised -O0 -D_GLIBCXX_NO_ASSERTIONS)
set(PODIUM_OPTIONS_test -O0)

option(PODIUM_PRECOMPILE "Precompile the standard and test headers" OFF)
if(PODIUM_PRECOMPILE)
  # A file with definitions of its own may have to parse them.
  set(CMAKE_PCH_WARN_INVALID OFF)
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  # Named without a path, the header is the same in every checkout, so they share ccache's objects.
  include_directories(${PROJECT_SOURCE_DIR}/cmake)
  foreach(kind optimised unoptimised test)
    add_library(${kind}_headers OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cc)
    target_precompile_headers(${kind}_headers PRIVATE <standard_headers.h>)
    target_compile_options(${kind}_headers PRIVATE ${PODIUM_OPTIONS_${kind}})
  endforeach()
  target_precompile_headers(test_headers PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
  target_link_libraries(test_headers PRIVATE GTest::gmock)
endif()

function(podium_compile_as target kind)
  target_compile_options(${target} PRIVATE ${PODIUM_OPTIONS_${kind}})
  if(PODIUM_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM ${kind}_headers)
  endif()
endfunction()
