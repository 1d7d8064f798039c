cmake_minimum_required(VERSION 4.0)
project(podium VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# GCC takes the moved-from half of a std::expected for uninitialised memory. In a joined folder
# it also takes each file for a header, whose classes may not hold types of an unnamed namespace.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers
                    -Wno-maybe-uninitialized -Wno-subobject-linkage)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/precompile.cmake)
include(cmake/layer.cmake)

add_subdirectory(src)
add_subdirectory(tests/fuzz)
include(cmake/install.cmake)

add_executable(load_generator EXCLUDE_FROM_ALL bench/load_generator.cc)
target_link_libraries(load_generator PRIVATE base)

foreach(shim clock_shim disk_shim)
  add_library(${shim} MODULE EXCLUDE_FROM_ALL tests/faults/${shim}.cc)
  set_target_properties(${shim} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(unit_tests ${shim})
endforeach()
