# Compiles every file under `folder` into `target`. `header` declares the function
# `std::span<const EmbeddedFile> NAME()`, whose paths are
# relative to `folder`. A further argument is a glob that narrows the files.
function(podium_embed target folder header namespace name)
  set(glob *)
  if(ARGN)
    set(glob ${ARGN})
  endif()
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/${glob})
  set(entries "")
  foreach(path IN LISTS paths)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${path})
    file(READ ${folder}/${path} digits HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" text "${digits}")
    file(SIZE ${folder}/${path} size)
    string(APPEND entries "      {\"${path}\", {\"${text}\", ${size}}},\n")
  endforeach()

  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "@header@"

std::span<const podium::EmbeddedFile> @namespace@::@name@() {
  static constexpr EmbeddedFile kFiles[] = {
@entries@  };
  return kFiles;
}
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
