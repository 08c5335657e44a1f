# The kernels. Only a folder's own files get its instruction set, so the binary runs on any CPU.
eligo_objects(eligo_kernels src/engine/kernels/*.c src/engine/kernels/scalar/*.c)

# Sanitized, vector code makes whole models ten times as slow, and it only works on mapped pages,
# which no sanitizer tracks. So it is sanitized in a copy that its own test runs.
set(tested_kernels eligo_kernels)
if(ELIGO_SANITIZE MATCHES undefined)
  set(tested_kernels eligo_sanitized_kernels)
  eligo_objects(${tested_kernels} src/engine/kernels/*.c src/engine/kernels/scalar/*.c)
  # Unrolled, with a check on every access, each file would take minutes to compile.
  target_compile_definitions(${tested_kernels} PRIVATE EL_KEEP_LOOPS)
  set_target_properties(${tested_kernels} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  set(unless_tested "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,eligo_kernels>:-fno-sanitize=all>")
endif()

function(eligo_kernel_file file)
  foreach(target eligo_kernels ${tested_kernels})
    target_sources(${target} PRIVATE src/engine/kernels/${file})
  endforeach()
  set_source_files_properties(src/engine/kernels/${file} PROPERTIES COMPILE_OPTIONS "${ARGN};${unless_tested}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  eligo_kernel_file(avx2/kernels.c ${avx2})
  eligo_kernel_file(avxvnni/kernels.c ${avx2} -mavxvnni)
  eligo_kernel_file(avx512/kernels.c ${avx512})
  eligo_kernel_file(avx512/vnni.c ${avx512} -mavx512vnni -mprfchw)
  eligo_kernel_file(avx512/bf16.c ${avx512} -mavx512bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  eligo_kernel_file(neon/kernels.c -march=armv8.2-a+dotprod)
  eligo_kernel_file(neon/i8mm.c -march=armv8.2-a+dotprod+i8mm)
endif()

# They share nothing but the rows that they are handed, and would be ten times as slow.
if(ELIGO_SANITIZE MATCHES thread)
  target_compile_options(eligo_kernels PRIVATE -fno-sanitize=thread)
endif()

# Their branches tell a fuzzer nothing, and counting them slows every pass.
if(ELIGO_SANITIZE MATCHES fuzzer)
  foreach(target eligo_kernels ${tested_kernels})
    target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
endif()
