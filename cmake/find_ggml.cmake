# Sets ggml_headers, ggml_libraries, ggml_definitions and ggml_is_ours, for the prefix ELIGO_GGML.
find_path(ggml_headers ggml-backend.h PATHS ${ELIGO_GGML}/include NO_DEFAULT_PATH NO_CACHE REQUIRED)

# Debian's libraries are in a folder that is named for the machine.
file(GLOB library_folders ${ELIGO_GGML}/lib ${ELIGO_GGML}/lib64 ${ELIGO_GGML}/lib/${CMAKE_SYSTEM_PROCESSOR}-*)
foreach(name ggml ggml-base)
  find_library(${name}_file NAMES eligo-${name} ${name} PATHS ${library_folders} PATH_SUFFIXES ggml
               NO_DEFAULT_PATH NO_CACHE REQUIRED)
  list(APPEND ggml_libraries ${${name}_file})
endforeach()
cmake_path(GET ggml_file FILENAME name)
string(REGEX MATCH eligo-ggml ggml_is_ours ${name}) # from packaging/ggml

# Its back ends may be libraries of their own: beside its programs by default, in libexec with
# Homebrew, and in ggml/backends0 on Debian.
set(back_ends ${ELIGO_GGML_PLUGINS})
if(NOT back_ends AND NOT ggml_is_ours)
  cmake_path(GET ggml_file PARENT_PATH back_ends)
  file(GLOB found ${back_ends}/ggml/backends*/*ggml-cpu* ${ELIGO_GGML}/libexec/*ggml-cpu*
       ${ELIGO_GGML}/bin/*ggml-cpu*)
  if(found)
    list(GET found 0 found)
    cmake_path(GET found PARENT_PATH back_ends)
  endif()
endif()
if(back_ends)
  list(APPEND ggml_definitions GG_BACK_ENDS="${back_ends}")
endif()

# Its interface changed in several steps on the way to 1.0.
file(READ ${ggml_headers}/ggml.h header)
if(NOT header MATCHES "ggml_gated_delta_net\\(")
  message(FATAL_ERROR "The ggml in ${ELIGO_GGML} is too old; use 0.12.0 or later, or run `make gpu`")
endif()
if(header MATCHES "ggml_gated_delta_net\\([^)]*int64_t")
  list(APPEND ggml_definitions GG_COUNTS_SNAPSHOTS)
endif()
if(header MATCHES "ggml_prec_set_acc\\(")
  list(APPEND ggml_definitions GG_SETS_ACCUMULATOR)
endif()
