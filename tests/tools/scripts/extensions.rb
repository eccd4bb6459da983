require_relative "../support"

SOURCES = File.expand_path("../../extension", __dir__)

def build(name, source, probes = "")
  write("#{name}/#{name}.c", source)
  write("#{name}/extconf.rb", "require 'mkmf'\n#{probes}\ncreate_makefile('#{name}')")
  run("ruby", "extconf.rb", folder: name) + run("make", folder: name)
end

check "an extension is safe under collections, switches, interrupts and heaps" do
  output = build("probe", File.read("#{SOURCES}/probe.c"), "%w[rb_hash_new rb_raise rb_missing].each { have_func(_1) }")
  assert_includes output, "rb_hash_new()... yes", "rb_raise()... yes", "rb_missing()... no"
  assert !output.include?("warning"), output
  run("ruby", "-Iprobe", "#{SOURCES}/checks.rb")
  run("ruby", "-Iprobe", "#{SOURCES}/checks.rb", RUTILE_GC_STRESS: "1", RUTILE_GC_VERIFY: "16")
end

check "a function that Rutile lacks fails the load with its name" do
  build("lacking", "#include <ruby.h>\nvoid rb_missing(void);\nvoid Init_lacking(void) { rb_missing(); }\n")
  assert_includes refusal("ruby", "-Ilacking", "-rlacking", "-e1"), "undefined symbol: rb_missing", "LoadError"
end

check "a library that was built for another Ruby says how to rebuild it, and does not run" do
  write("foreign/foreign.c", "#include <stdlib.h>\n__attribute__((constructor)) static void start(void) { abort(); }\n")
  run("cc", "-shared", "-fPIC", "-o", "foreign.so", "foreign.c", folder: "foreign")
  assert_includes refusal("ruby", "-Iforeign", "-rforeign", "-e1"), "gem pristine", "LoadError"
end

check "the bundled gems' C parts are built" do
  assert_equal "Racc::Parser c\n", run("ruby", "-rracc/parser", "-e", "puts \"\#{Racc::Parser} \#{Racc::Parser::Racc_Runtime_Type}\"")
end
