# What the Python tests run beside the program. It needs nothing that the program does not.
set(here ${CMAKE_CURRENT_LIST_DIR})
set(tests ${PROJECT_BINARY_DIR}/tests)
set(internals eligo_base eligo_base_media eligo_protocol eligo_common eligo_kernels eligo_network
              eligo_core eligo_kit)
add_executable(probe ${here}/probe.c ${here}/network.c ${here}/media.c ${here}/head.c)
target_link_libraries(probe PRIVATE ${internals} -Wl,--wrap=el_pool_run)
set_target_properties(probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${tests})

if(TARGET eligo-gpu)
  add_dependencies(probe eligo-gpu)
  file(MAKE_DIRECTORY ${tests})
  file(CREATE_LINK ../eligo-gpu ${tests}/eligo-gpu SYMBOLIC)
  add_library(bad_driver MODULE ${here}/bad_driver.c ${here}/bad_driver_throw.cpp)
  target_compile_options(bad_driver PRIVATE -fexceptions)
  target_link_libraries(bad_driver PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(bad_driver SYSTEM PRIVATE ${ggml_headers})
  set_target_properties(bad_driver PROPERTIES C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${tests})
endif()
