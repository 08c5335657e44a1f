# The two libraries, each shared and static, the program, and the Python package's library.
find_package(PkgConfig REQUIRED)
pkg_check_modules(core_needs REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc libjpeg libpng libwebp
                  libwebpdemux libcrypto)
pkg_check_modules(kit_needs REQUIRED IMPORTED_TARGET libcurl>=7.84 libcrypto yaml-0.1)
pkg_check_modules(app_needs REQUIRED IMPORTED_TARGET libmicrohttpd zlib libzstd)
pkg_check_modules(workbench_needs REQUIRED IMPORTED_TARGET zlib libzip expat xlsxwriter sqlite3>=3.24)
find_library(csv csv REQUIRED)
find_library(lbfgs lbfgs REQUIRED)
set(core_libraries PkgConfig::core_needs Threads::Threads ${CMAKE_DL_LIBS} m)
set(kit_libraries PkgConfig::kit_needs Threads::Threads ${CMAKE_DL_LIBS} m)

if(WIN32)
  set(app_libraries ws2_32 shell32)
endif()

eligo_objects(eligo_base_media src/base/media/*.c) # apart, since it needs libcrypto
eligo_objects(eligo_protocol src/protocol/*.c)
eligo_objects(eligo_core src/engine/text/*.c src/engine/media/*.c src/engine/families/*.c
              src/engine/runtime/*.c)
target_compile_options(eligo_core PRIVATE ${vectorise})
include(${CMAKE_CURRENT_LIST_DIR}/heif.cmake)
eligo_objects(eligo_common src/kit/common/*.c)
if(ELIGO_BUNDLED AND NOT WIN32) # where libcurl asks the system for its certificates
  target_compile_definitions(eligo_common PRIVATE EL_BUNDLED)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/iconv.cmake)
eligo_objects(eligo_kit src/kit/*.c src/kit/decider/*.c src/kit/hub/*.c)
eligo_objects(eligo_workbench src/workbench/*.c src/workbench/*/*.c)
eligo_objects(eligo_python src/app/python/*.c)
set(doors commands mcp report review router server terminal watch)
list(TRANSFORM doors REPLACE ".+" "src/app/\\0/*.c")
eligo_objects(eligo_app ${doors} src/base/program/${system}.c src/base/program/sockets.c)
target_link_libraries(eligo_base_media PUBLIC ${core_libraries})
target_link_libraries(eligo_core PUBLIC ${core_libraries})
target_link_libraries(eligo_kit PUBLIC ${kit_libraries})
target_link_libraries(eligo_common PUBLIC ${kit_libraries})
target_link_libraries(eligo_app PRIVATE PkgConfig::core_needs PkgConfig::kit_needs
                                        PkgConfig::app_needs ${app_libraries})
target_link_libraries(eligo_workbench PRIVATE PkgConfig::core_needs PkgConfig::kit_needs
                                              PkgConfig::workbench_needs ${csv} ${lbfgs})
find_path(csv_headers csv.h REQUIRED)
find_path(lbfgs_headers lbfgs.h REQUIRED)
target_include_directories(eligo_workbench SYSTEM PRIVATE ${csv_headers} ${lbfgs_headers})

set(web ${PROJECT_SOURCE_DIR}/src/app/web)
file(GLOB pages CONFIGURE_DEPENDS ${web}/*)
add_custom_command(
  OUTPUT pages.c
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${web} -DOUTPUT=pages.c -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  DEPENDS ${pages} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake)
target_sources(eligo_app PRIVATE pages.c)

# Makes lib<name>.so and lib<name>.a. Both export eligo_* alone: on Linux the static one is a single
# object in which the other names are local, so that they cannot collide with a host's.
function(eligo_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OBJECTS;SHARED_NEEDS;STATIC_NEEDS")
  list(TRANSFORM arg_OBJECTS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(${name}-shared SHARED ${objects})
  target_link_libraries(${name}-shared PRIVATE ${arg_SHARED_NEEDS})
  set_target_properties(${name}-shared PROPERTIES OUTPUT_NAME ${name} VERSION ${PROJECT_VERSION}
                                                  SOVERSION ${PROJECT_VERSION_MAJOR})
  set(whole ${objects})
  if(NOT APPLE AND NOT WIN32)
    set(whole ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.o)
    add_custom_command(
      OUTPUT ${whole}
      COMMAND ${CMAKE_LINKER} -r -o ${whole} ${objects}
      COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole}
      DEPENDS ${arg_OBJECTS} ${objects}
      COMMAND_EXPAND_LISTS)
  endif()
  add_library(${name}-static STATIC ${whole})
  target_link_libraries(${name}-static INTERFACE ${arg_STATIC_NEEDS})
  set_target_properties(${name}-static PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
endfunction()

eligo_library(eligo OBJECTS eligo_base eligo_base_media eligo_protocol eligo_kernels eligo_network
                            eligo_core
              SHARED_NEEDS ${core_libraries} STATIC_NEEDS ${core_libraries})
eligo_library(eligo-kit OBJECTS eligo_base eligo_protocol eligo_common eligo_kit
              SHARED_NEEDS eligo-shared ${kit_libraries} STATIC_NEEDS eligo-static ${kit_libraries})

# The program sees the libraries as any other does, and has its own copy of what they share.
add_executable(eligo)
target_link_libraries(eligo PRIVATE eligo_app eligo_workbench eligo_base eligo_base_media eligo_protocol
                                    eligo_common eligo-kit-static)
if(TARGET eligo-gpu)
  add_dependencies(eligo eligo-gpu)
endif()

# The same for the Python package, which alone uses it.
add_library(eligo-workbench SHARED)
target_link_libraries(eligo-workbench PRIVATE eligo_python eligo_workbench eligo_base eligo_base_media
                                              eligo_protocol eligo_common eligo-kit-shared eligo-shared)
