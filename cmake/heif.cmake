# HEIC and AVIF photos, if libheif is there. It is LGPL, so it is linked dynamically.
option(ELIGO_HEIF "Read HEIC and AVIF, if libheif is installed" ON)
if(ELIGO_HEIF)
  pkg_check_modules(heif IMPORTED_TARGET libheif>=1.13)
endif()
if(ELIGO_HEIF AND heif_FOUND)
  target_sources(eligo_core PRIVATE src/engine/media/heif/libheif.c)
  list(APPEND core_libraries PkgConfig::heif)
  set(heif_flag " -lheif") # for pkg-config
else()
  message(STATUS "Without libheif, HEIC and AVIF photos are refused")
  target_sources(eligo_core PRIVATE src/engine/media/heif/absent.c)
endif()
