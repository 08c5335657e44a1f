# Reading text in other encodings. It goes with what the kit and the program share, since libeligo
# reads no such text and needs no iconv.
find_package(Iconv REQUIRED)
file(GLOB text_sources CONFIGURE_DEPENDS src/base/text/*.c)
target_sources(eligo_common PRIVATE ${text_sources})
list(APPEND kit_libraries Iconv::Iconv)
if(NOT Iconv_IS_BUILT_IN)
  set(iconv_flag " -liconv") # for pkg-config
endif()
