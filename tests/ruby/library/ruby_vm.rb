require_relative "../check"
require "tmpdir"

Sequence = RubyVM::InstructionSequence

check "code is compiled first and run later, at the top level" do
  code = Sequence.compile("[self.to_s, __FILE__, __LINE__, 'a'.frozen?]", "name.rb", "/name.rb", 7, frozen_string_literal: true)
  assert_equal ["main", "name.rb", 7, true], code.eval
  assert_equal ["name.rb", "/name.rb", 7], [code.path, code.absolute_path, code.first_lineno]
  assert_raises(SyntaxError) { Sequence.compile("def") }
  assert_equal nil, defined?(RubyVM::YJIT)
end

check "saved code loads, and other bytes do not" do
  saved = Sequence.compile("'é' * 2").to_binary("extra")
  assert_equal ["éé", "extra"], [Sequence.load_from_binary(saved).eval, Sequence.load_from_binary_extra_data(saved)]
  ["YARB", saved[0, 30]].each { |bytes| assert_raises(RuntimeError, "broken binary format") { Sequence.load_from_binary(bytes) } }
end

check "load_iseq supplies a file's code, or leaves it be" do
  Dir.mktmpdir do |folder|
    %w[cached plain].each { |name| File.write("#{folder}/#{name}.rb", "($loaded ||= []) << [:#{name}, __dir__]") }
    saved = Sequence.compile_file("#{folder}/cached.rb").to_binary
    File.write("#{folder}/cached.rb", "raise")
    Sequence.define_singleton_method(:load_iseq) { |path| load_from_binary(saved) if path.end_with?("cached.rb") }
    require "#{folder}/cached"
    load "#{folder}/plain.rb"
    assert_equal [[:cached, File.realpath(folder)], [:plain, File.realpath(folder)]], $loaded
  end
end
