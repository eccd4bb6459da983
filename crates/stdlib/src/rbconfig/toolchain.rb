# What mkmf needs to know to build an extension with the system's compiler.
module RbConfig
  headers = Primitive.c_header_folder
  toolchain = {
    "rubyhdrdir" => headers, "rubyarchhdrdir" => headers, "sitehdrdir" => "$(rubyhdrdir)/site_ruby",
    "vendorhdrdir" => "$(rubyhdrdir)/vendor_ruby", "sitearchhdrdir" => "$(sitehdrdir)/$(sitearch)",
    "vendorarchhdrdir" => "$(vendorhdrdir)/$(sitearch)",
    "CC" => "cc", "CXX" => "c++", "CPP" => "$(CC) -E", "AR" => "ar", "ARFLAGS" => "rcD ", "AS" => "as", "LD" => "ld",
    "RANLIB" => "ranlib", "STRIP" => "strip -S -x", "PKG_CONFIG" => "pkg-config", "GCC" => "yes", "GNU_LD" => "yes",
    "CC_VERSION" => "$(CC) --version", "ASMEXT" => "S", "ARCH_FLAG" => "", "DEFS" => "", "WERRORFLAG" => "-Werror",
    "OUTFLAG" => "-o ", "COUTFLAG" => "-o ", "CSRCFLAG" => "", "CPPOUTFILE" => "-o conftest.i", "CCDLFLAGS" => "-fPIC",
    "optflags" => "-O3 -fno-fast-math", "debugflags" => "-g", "warnflags" => "-Wall -Werror=implicit-function-declaration",
    "cflags" => "$(optflags) $(debugflags) $(warnflags)", "cxxflags" => "$(optflags) $(debugflags)", "cppflags" => "",
    "CFLAGS" => "$(cflags) -fPIC", "CXXFLAGS" => "$(cxxflags)", "CPPFLAGS" => "$(DEFS) $(cppflags)", "LDFLAGS" => "-L.",
    "DLDFLAGS" => "", "EXTDLDFLAGS" => "", "DLDLIBS" => "-lc", "LIBS" => "-lm -lpthread ", "SOLIBS" => "", "POSTLINK" => ":",
    "LDSHARED" => "$(CC) -shared", "LDSHAREDXX" => "$(CXX) -shared", "DLDSHARED" => "$(CC) -shared",
    "RPATHFLAG" => "-Wl,-rpath,%1$-s", "LIBPATHFLAG" => "-L%1$-s", "LIBPATHENV" => "LD_LIBRARY_PATH",
    "host_alias" => "", "build_alias" => "", "target_alias" => "", "host_vendor" => "unknown", "target_vendor" => "unknown",
    # An extension finds the API in the running executable. Only mkmf's test programs link to a stand-in.
    "LIBRUBY" => "libruby.ld", "LIBRUBY_A" => "libruby.ld", "LIBRUBYARG" => "$(LIBRUBYARG_STATIC)", "LIBRUBYARG_SHARED" => "",
    "LIBRUBYARG_STATIC" => "\"$(rubyhdrdir)/libruby.ld\"",
    "COMMON_HEADERS" => "", "COMMON_LIBS" => "", "COMMON_MACROS" => "", "EXPORT_PREFIX" => "", "SYMBOL_PREFIX" => "",
    "INSTALL" => "install -c", "INSTALL_PROGRAM" => "$(INSTALL)", "INSTALL_SCRIPT" => "$(INSTALL)",
    "INSTALL_DATA" => "$(INSTALL) -m 644", "RM" => "rm -f", "RMALL" => "rm -fr", "CP" => "cp", "LN_S" => "ln -s",
    "RMDIRS" => "rmdir --ignore-fail-on-non-empty -p", "MAKEDIRS" => "mkdir -p", "TOUCH" => "touch", "MKMF_VERBOSE" => "0"
  }
  toolchain.each { |key, value| MAKEFILE_CONFIG[key] = value.dup }
  toolchain.each { |key, value| CONFIG[key] = value.include?("$(") ? expand(value.dup, MAKEFILE_CONFIG) : value.dup }
end
