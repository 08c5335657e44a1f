# The GPU plug-in, in the folder eligo-gpu, if ELIGO_GGML names the prefix of an installed ggml.
set(ELIGO_GGML "" CACHE PATH "The prefix of an installed ggml, for GPUs")
set(ELIGO_GGML_PLUGINS "" CACHE PATH "The folder of ggml's back ends, if it is an unusual one")
set(gpu_folder ${PROJECT_BINARY_DIR}/eligo-gpu)

# Nothing of another ggml may stay there.
if(NOT ELIGO_GGML STREQUAL "${ELIGO_GGML_LAST}")
  file(REMOVE_RECURSE ${gpu_folder})
  set(ELIGO_GGML_LAST "${ELIGO_GGML}" CACHE INTERNAL "")
endif()
if(NOT ELIGO_GGML)
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/find_ggml.cmake)
enable_language(CXX) # to catch ggml's exceptions

file(GLOB gpu_sources CONFIGURE_DEPENDS src/engine/backends/ggml/*.c src/engine/backends/ggml/*.cpp)
add_library(eligo-gpu MODULE ${gpu_sources})
target_include_directories(eligo-gpu SYSTEM PRIVATE ${ggml_headers})
target_compile_definitions(eligo-gpu PRIVATE ${ggml_definitions})
target_compile_options(eligo-gpu PRIVATE -fexceptions)
target_link_libraries(eligo-gpu PRIVATE eligo_base eligo_kernels eligo_network ${ggml_libraries}
                                        Threads::Threads m)
set_target_properties(eligo-gpu PROPERTIES PREFIX lib LIBRARY_OUTPUT_DIRECTORY ${gpu_folder}
                                           CXX_VISIBILITY_PRESET hidden)

if(ggml_is_ours) # it goes wherever the plug-in does
  file(GLOB carried_files CONFIGURE_DEPENDS ${ELIGO_GGML}/lib/*ggml*.so ${ELIGO_GGML}/lib/*ggml*.dylib)
  list(APPEND carried_files ${ELIGO_GGML}/share/ggml/LICENSE)
  add_custom_target(eligo-gpu-ggml COMMAND ${CMAKE_COMMAND} -E make_directory ${gpu_folder}
                                   COMMAND ${CMAKE_COMMAND} -E copy_if_different ${carried_files} ${gpu_folder})
  add_dependencies(eligo-gpu eligo-gpu-ggml)
  set_target_properties(eligo-gpu PROPERTIES INSTALL_RPATH ${beside} BUILD_WITH_INSTALL_RPATH ON)
else()
  cmake_path(GET ggml_file PARENT_PATH ggml_folder)
  set_target_properties(eligo-gpu PROPERTIES INSTALL_RPATH ${ggml_folder})
endif()

function(eligo_install_gpu folder)
  install(TARGETS eligo-gpu LIBRARY DESTINATION ${folder}/eligo-gpu)
  install(FILES ${carried_files} DESTINATION ${folder}/eligo-gpu)
endfunction()
