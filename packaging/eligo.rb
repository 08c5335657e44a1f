# The Homebrew formula. It builds the checkout that it lies in; see docs/install.md.
class Eligo < Formula
  desc "Runs decision models such as d3 and Clef"
  license "Apache-2.0"
  head "file://#{Pathname(__FILE__).realpath.parent.parent}", using: :git, branch: "main"

  depends_on "cmake" => :build
  depends_on "pkgconf" => :build
  depends_on "curl"
  depends_on "expat"
  depends_on "ffmpeg"
  depends_on "ggml"
  depends_on "jpeg-turbo"
  depends_on "libcsv"
  depends_on "libheif"
  depends_on "liblbfgs"
  depends_on "libmicrohttpd"
  depends_on "libpng"
  depends_on "libxlsxwriter"
  depends_on "libyaml"
  depends_on "libzip"
  depends_on "openssl@3"
  depends_on "pcre2"
  depends_on "poppler"
  depends_on "sqlite"
  depends_on "utf8proc"
  depends_on "webp"
  depends_on "zstd"

  def install
    system "cmake", "-S", ".", "-B", "build", "-DELIGO_GGML=#{Formula["ggml"].opt_prefix}", *std_cmake_args
    system "cmake", "--build", "build"
    system "cmake", "--install", "build"
  end

  test do
    assert_match "ggml-cpu", shell_output("#{bin}/eligo info")
  end
end
