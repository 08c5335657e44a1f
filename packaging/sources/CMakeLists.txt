# The libraries of a portable package that conda-forge lacks, or has without a licence,
# from Debian's sources in SOURCES.
cmake_minimum_required(VERSION 3.20)
project(sources LANGUAGES C)
set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS ON)
find_package(ZLIB REQUIRED)

# shared(NAME PACKAGE FILES pattern... HEADERS path...)
function(shared name package)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FILES;HEADERS")
  list(TRANSFORM arg_FILES PREPEND ${SOURCES}/${package}/)
  list(TRANSFORM arg_HEADERS PREPEND ${SOURCES}/${package}/)
  file(GLOB files ${arg_FILES})
  add_library(${name} SHARED ${files})
  target_include_directories(${name} PRIVATE ${SOURCES}/${package} ${SOURCES}/${package}/include)
  install(TARGETS ${name} LIBRARY DESTINATION lib ARCHIVE DESTINATION lib RUNTIME DESTINATION bin)
  install(FILES ${arg_HEADERS} DESTINATION include)
endfunction()

shared(csv libcsv FILES libcsv.c HEADERS csv.h)
shared(lbfgs liblbfgs FILES lib/lbfgs.c HEADERS include/lbfgs.h)
if(NOT WIN32)
  target_link_libraries(lbfgs PRIVATE m)
endif()

shared(xlsxwriter libxlsxwriter HEADERS include/xlsxwriter.h
       FILES src/*.c third_party/minizip/zip.c third_party/minizip/ioapi.c third_party/tmpfileplus/*.c)
target_compile_definitions(xlsxwriter PRIVATE USE_NO_MD5 NOCRYPT NOUNCRYPT)
target_link_libraries(xlsxwriter PRIVATE ZLIB::ZLIB)
install(DIRECTORY ${SOURCES}/libxlsxwriter/include/xlsxwriter DESTINATION include)

if(WIN32)
  target_sources(xlsxwriter PRIVATE ${SOURCES}/libxlsxwriter/third_party/minizip/iowin32.c)
  shared(utf8proc utf8proc FILES utf8proc.c HEADERS utf8proc.h)
  target_compile_definitions(utf8proc PRIVATE UTF8PROC_EXPORTS)

  # Its libtool cannot make a DLL with zig, so only its configuration is used. It has no TLS, since
  # conda-forge has no GnuTLS for Windows.
  set(configured ${CMAKE_BINARY_DIR}/microhttpd)
  if(NOT EXISTS ${configured}/MHD_config.h)
    file(MAKE_DIRECTORY ${configured})
    execute_process(COMMAND ${SOURCES}/libmicrohttpd/configure --host=x86_64-w64-mingw32 --disable-shared
                            --disable-https --disable-curl --disable-doc --disable-examples
                            CC=${CMAKE_C_COMPILER} AR=${CMAKE_AR} RANLIB=${CMAKE_RANLIB}
                    WORKING_DIRECTORY ${configured} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(parts base64 basicauth connection daemon digestauth internal md5 memorypool mhd_* postprocessor
            reason_phrase response sha256 sysfdsetsize)
  list(TRANSFORM parts REPLACE ".+" "src/microhttpd/\\0.c")
  shared(microhttpd libmicrohttpd FILES ${parts} HEADERS src/include/microhttpd.h)
  target_include_directories(microhttpd PRIVATE ${configured} ${SOURCES}/libmicrohttpd/src/include)
  target_compile_definitions(microhttpd PRIVATE HAVE_CONFIG_H BUILDING_MHD_LIB MHD_W32DLL DLL_EXPORT)
  target_link_libraries(microhttpd PRIVATE ws2_32)

  # Workbooks are deflated, and never encrypted.
  foreach(part COMMONCRYPTO GNUTLS MBEDTLS OPENSSL WINDOWS_CRYPTO BZIP2 LZMA ZSTD)
    set(ENABLE_${part} OFF CACHE BOOL "")
  endforeach()
  foreach(part TOOLS REGRESS EXAMPLES DOC)
    set(BUILD_${part} OFF CACHE BOOL "")
  endforeach()
  add_subdirectory(${SOURCES}/libzip libzip)
  target_compile_options(zip PRIVATE -Wno-incompatible-function-pointer-types -Wno-nullability-completeness)
endif()
