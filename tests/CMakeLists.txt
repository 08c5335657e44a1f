add_executable(test_kernels unit/test_kernels.c unit/kernel_matmul.c unit/kernel_mixers.c)
target_link_libraries(test_kernels PRIVATE ${tested_kernels} m)
foreach(isa scalar avx2 avxvnni avx512 neon)
  add_test(NAME kernels_${isa} COMMAND test_kernels ${isa})
  set_tests_properties(kernels_${isa} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
if(ELIGO_KERNELS_ONLY)
  return()
endif()

# These two need no library but iconv, and so run wherever a compiler reaches.
add_executable(test_base unit/test_base.c ../src/base/program/${system}.c ${text_sources})
target_link_libraries(test_base PRIVATE eligo_base Iconv::Iconv Threads::Threads m ${app_libraries})
add_test(NAME base COMMAND test_base)
add_executable(test_forward unit/test_forward.c)
target_link_libraries(test_forward PRIVATE eligo_base eligo_kernels eligo_network Threads::Threads m)
add_test(NAME forward COMMAND test_forward ${CMAKE_CURRENT_SOURCE_DIR}/golden/d3-tiny)
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux) # the rest wraps functions with GNU's linker
  return()
endif()

set(internals eligo_base eligo_base_media eligo_protocol eligo_common eligo_kernels eligo_network
              eligo_core eligo_gpu eligo_kit)
add_executable(probe probe/probe.c probe/network.c probe/media.c probe/head.c)
target_link_libraries(probe PRIVATE ${internals} -Wl,--wrap=el_pool_run)

if(ELIGO_GGML)
  add_library(bad_driver MODULE probe/bad_driver.c)
  target_include_directories(bad_driver SYSTEM PRIVATE ${ggml_headers})
  set_target_properties(bad_driver PROPERTIES C_VISIBILITY_PRESET default)
endif()

set(ELIGO_PYTHON python3 CACHE STRING "A Python that has tests/requirements.txt")
set(generate ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools ${ELIGO_PYTHON} -m
             random_model)
add_test(NAME write_folder COMMAND ${generate} tiny models/tiny)
add_test(NAME write_gguf COMMAND ${generate} tiny models/tiny.gguf --type Q8_0 --seed 1)
add_test(NAME write_chat COMMAND ${generate} tiny-llama models/tiny-llama)
add_test(NAME write_clef COMMAND ${generate} tiny-clef models/clef.gguf --type Q8_0 --layers 1)
add_test(NAME write_bert COMMAND ${generate} tiny-bert models/tiny-bert)
add_test(NAME write_idefics3 COMMAND ${generate} tiny-idefics3 models/tiny-idefics3)
add_test(NAME write_locale COMMAND localedef -i de_DE -f UTF-8 ./de_DE.UTF-8)
set_tests_properties(write_folder write_gguf write_chat write_clef write_bert write_idefics3 write_locale
                     PROPERTIES FIXTURES_SETUP files)

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
function(eligo_test name)
  add_executable(test_${name} unit/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE PkgConfig::cmocka ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  # ctest would count a program in which cmocka skipped a test as passed.
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED files TIMEOUT 1200
                                          FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endfunction()

eligo_test(interface eligo-kit-shared eligo-shared m)
eligo_test(questions eligo-shared)
eligo_test(media eligo-shared)
eligo_test(guest eligo-static)
set_tests_properties(guest PROPERTIES ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
if(NOT ELIGO_GGML) # which ends the process when the host's memory runs out
  eligo_test(allocation eligo-kit-static -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=mmap64)
endif()
eligo_test(cores ${internals})
eligo_test(loading ${internals} -Wl,--wrap=el_pack_dense,--wrap=el_model_spec_load,--wrap=el_pool_run)
eligo_test(description ${internals})
eligo_test(workbench eligo_workbench ${internals} -Wl,--wrap=el_json_parse,--wrap=el_question_set_read)
target_sources(test_workbench PRIVATE ../src/app/server/log.c)
eligo_test(certificate eligo_workbench ${internals})
eligo_test(route eligo_base Threads::Threads m)
target_sources(test_route PRIVATE ../src/app/server/route.c)

# Fuzzers need clang, and ELIGO_SANITIZE=fuzzer-no-link,address,undefined.
if(ELIGO_SANITIZE MATCHES fuzzer)
  foreach(reader json request document gguf safetensors learned model folder photo)
    add_executable(fuzz_${reader} fuzz/fuzz_${reader}.c)
    target_link_libraries(fuzz_${reader} PRIVATE ${internals} -fsanitize=fuzzer)
  endforeach()
  foreach(reader table workbook)
    add_executable(fuzz_${reader} fuzz/fuzz_${reader}.c)
    target_link_libraries(fuzz_${reader} PRIVATE eligo_workbench ${internals} -fsanitize=fuzzer)
  endforeach()
  add_executable(fuzz_body fuzz/fuzz_body.c ../src/app/server/body.c ../src/app/server/multipart.c)
  target_link_libraries(fuzz_body PRIVATE eligo_base PkgConfig::core_needs PkgConfig::app_needs m
                        -fsanitize=fuzzer)
endif()
