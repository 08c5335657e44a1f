add_executable(test_kernels unit/test_kernels.c unit/kernel_products.c unit/kernel_mixers.c)
target_link_libraries(test_kernels PRIVATE eligo_kernels m)
foreach(isa scalar avx2 avxvnni avx512 neon)
  add_test(NAME kernels_${isa} COMMAND test_kernels ${isa})
  set_tests_properties(kernels_${isa} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
if(ELIGO_KERNELS_ONLY)
  return()
endif()

set(internals eligo_base eligo_kernels eligo_core eligo_kit)
add_executable(probe probe/probe.c)
target_link_libraries(probe PRIVATE ${internals} -Wl,--wrap=el_pool_run)

set(ELIGO_PYTHON python3 CACHE STRING "A Python that has tests/requirements.txt")
set(generate ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools ${ELIGO_PYTHON} -m
             random_model)
add_test(NAME write_folder COMMAND ${generate} tiny models/tiny)
add_test(NAME write_gguf COMMAND ${generate} tiny models/tiny.gguf --type Q8_0 --seed 1)
add_test(NAME write_locale COMMAND localedef -i de_DE -f UTF-8 ./de_DE.UTF-8)
set_tests_properties(write_folder write_gguf write_locale PROPERTIES FIXTURES_SETUP files)

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
function(eligo_test name)
  add_executable(test_${name} unit/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE PkgConfig::cmocka ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED files TIMEOUT 600
                                          ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
endfunction()

eligo_test(interface eligo-kit-shared eligo-shared m)
eligo_test(guest eligo-static)
eligo_test(allocation eligo-kit-static -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=mmap64)
eligo_test(cores ${internals})

# Fuzzers need clang, and ELIGO_SANITIZE=fuzzer-no-link,address,undefined.
if(ELIGO_SANITIZE MATCHES fuzzer)
  foreach(reader json request document gguf safetensors model)
    add_executable(fuzz_${reader} fuzz/fuzz_${reader}.c)
    target_link_libraries(fuzz_${reader} PRIVATE ${internals} -fsanitize=fuzzer)
  endforeach()
endif()
