name: macOS
on: [push, pull_request]
permissions:
  contents: read
jobs:
  build:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: brew install pkgconf curl expat jpeg-turbo libcsv libheif liblbfgs libmicrohttpd libpng libxlsxwriter libyaml libzip openssl@3 pcre2 sqlite utf8proc webp zstd
      - run: cmake -B build -DELIGO_TESTS=ON "-DCMAKE_PREFIX_PATH=$(brew --prefix curl)"
      - run: cmake --build build --parallel 3
      - run: ctest --test-dir build --output-on-failure
      - run: build/eligo ask -m smollm2-135m examples/demo/request.json
