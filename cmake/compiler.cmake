# How every file is compiled.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Only the builds with sanitizers check the asserts, so that a release can never end its host.
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
if(APPLE)
  add_compile_definitions(_DARWIN_C_SOURCE)
elseif(WIN32)
  add_compile_definitions(ELIGO_EXPORTS WIN32_LEAN_AND_MEAN _USE_MATH_DEFINES)
  add_link_options(-Wl,--stack,8388608)
  if(NOT CMAKE_C_COMPILER_ID MATCHES Clang OR MSVC)
    message(FATAL_ERROR "On Windows, use clang for MinGW: gcc misaligns vectors on the stack there")
  endif()
endif()
include_directories(include src)

# Answers are repeatable only if the compiler fuses no multiplication and addition by itself.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wvla -Wno-missing-field-initializers
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
# Enumerations are our constants, also in sums with floats.
add_compile_options($<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-enum-float-conversion>)
if(ELIGO_WERROR)
  add_compile_options(-Werror)
endif()
if(ELIGO_SANITIZE)
  add_compile_options(-fsanitize=${ELIGO_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${ELIGO_SANITIZE})
endif()

# For a library that finds others in its own folder.
if(APPLE)
  set(beside @loader_path)
else()
  set(beside $ORIGIN)
endif()

# An object library of all the C files that match the patterns.
function(eligo_objects name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} OBJECT ${sources})
endfunction()
