# The back end for GPUs, if ELIGO_GGML names the prefix of an installed ggml.
set(ELIGO_GGML "" CACHE PATH "The prefix of an installed ggml, for GPUs")

if(NOT ELIGO_GGML)
  eligo_objects(eligo_gpu src/engine/backends/ggml/absent.c)
  return()
endif()

find_path(ggml_headers ggml-backend.h PATHS ${ELIGO_GGML}/include NO_DEFAULT_PATH NO_CACHE REQUIRED)
foreach(name ggml ggml-base)
  find_library(${name}_file ${name} PATHS ${ELIGO_GGML} PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH NO_CACHE
               REQUIRED)
  list(APPEND ggml_libraries ${${name}_file})
endforeach()
# Built with GGML_BACKEND_DL, it has its back ends as plug-ins: beside the programs, by default.
file(GLOB in_bin ${ELIGO_GGML}/bin/*ggml-cpu*)
cmake_path(GET ggml_file PARENT_PATH plugins)
if(in_bin)
  set(plugins ${ELIGO_GGML}/bin)
endif()
set(ELIGO_GGML_PLUGINS ${plugins} CACHE PATH "The folder of ggml's plug-ins")
file(STRINGS ${ggml_headers}/ggml.h new_interface REGEX "ggml_prec_set_acc")

file(GLOB gpu_sources CONFIGURE_DEPENDS src/engine/backends/ggml/*.c)
list(FILTER gpu_sources EXCLUDE REGEX "absent\\.c$")
add_library(eligo_gpu OBJECT ${gpu_sources})

target_include_directories(eligo_gpu SYSTEM PRIVATE ${ggml_headers})
target_compile_definitions(eligo_gpu PRIVATE EL_GGML_PLUGINS="${ELIGO_GGML_PLUGINS}"
                                             EL_GGML_1=$<BOOL:${new_interface}>)
target_link_libraries(eligo_gpu PUBLIC ${ggml_libraries})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
