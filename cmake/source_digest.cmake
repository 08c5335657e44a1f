# Writes OUTPUT, a C file that defines el_source_digest as a digest of the FILES.
foreach(file IN LISTS FILES)
  file(SHA256 ${file} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest ${digests})
file(WRITE ${OUTPUT} "const char el_source_digest[] = \"${digest}\";\n")
