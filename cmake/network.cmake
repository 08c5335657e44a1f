# The floors that the core library and the GPU plug-in both have. They need no library.
find_package(Threads REQUIRED)
if(WIN32)
  set(system windows)
else()
  set(system posix)
endif()

eligo_objects(eligo_base src/base/*.c src/base/${system}/*.c)
target_link_libraries(eligo_base PUBLIC ${CMAKE_DL_LIBS})
eligo_objects(eligo_network src/engine/weights/*.c src/engine/backends/*.c src/engine/backends/cpu/*.c)
# At -O2, gcc vectorises only loops whose lengths it knows. That changes no result.
set(vectorise $<$<C_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
target_compile_options(eligo_network PRIVATE ${vectorise})

file(GLOB common_sources CONFIGURE_DEPENDS include/eligo.h src/base/*.[ch] src/engine/kernels/*.[ch]
     src/engine/weights/*.[ch] src/engine/backends/*.[ch] src/engine/backends/cpu/*.[ch])
add_custom_command(
  OUTPUT source_digest.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${common_sources}" -DOUTPUT=source_digest.c
          -P ${CMAKE_CURRENT_LIST_DIR}/source_digest.cmake
  DEPENDS ${common_sources}
  VERBATIM)
target_sources(eligo_network PRIVATE source_digest.c)
