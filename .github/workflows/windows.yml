name: Windows
on: [push, pull_request]
permissions:
  contents: read
jobs:
  build:
    runs-on: windows-latest
    timeout-minutes: 30
    defaults:
      run:
        shell: msys2 {0}
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: CLANG64
          pacboy: >-
            clang:p cmake:p ninja:p pkgconf:p curl:p libiconv:p libjpeg-turbo:p libmicrohttpd:p
            libpng:p libutf8proc:p libwebp:p libyaml:p openssl:p pcre2:p zlib:p zstd:p
            expat:p libheif:p libxlsxwriter:p libzip:p sqlite3:p
      - name: Build libcsv and liblbfgs with vcpkg
        run: vcpkg install libcsv:x64-mingw-static liblbfgs:x64-mingw-static --host-triplet x64-mingw-static
        env:
          MSYS2_PATH_TYPE: inherit
      - run: cmake -B build -G Ninja -DELIGO_TESTS=ON "-DCMAKE_PREFIX_PATH=$VCPKG_INSTALLATION_ROOT/installed/x64-mingw-static"
      - run: cmake --build build
      - run: ctest --test-dir build --output-on-failure
      - run: build/eligo ask -m smollm2-135m examples/demo/request.json
