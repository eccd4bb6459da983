# Gems that choose their ways by the engine.
require "open3"
require "rbconfig"
require "tempfile"
require "tmpdir"
require_relative "../../ruby/check"

def output_of(*parts)
  Tempfile.create(["program", ".rb"]) do |file|
    file.puts(parts)
    file.flush
    Open3.capture2e(RbConfig.ruby, file.path).first
  end
end

check "i18n translates with concurrent-ruby's classes for CRuby" do
  assert_equal "Hello\n", output_of(<<~RUBY)
    require "i18n"
    I18n.backend.store_translations(:en, greeting: "Hello")
    puts I18n.t(:greeting)
  RUBY
end

check "Bundler finds the lending Ruby's gems" do
  Dir.mktmpdir do |folder|
    File.write("#{folder}/Gemfile", "gem 'rack'")
    assert_equal "true\n", Open3.capture2e(RbConfig.ruby, "-rbundler/setup", "-e", "p require('rack')", chdir: folder).first
  end
end

check "RSpec reports a failure, given a standard library with Prism" do
  next unless $LOAD_PATH.resolve_feature_path("prism")

  report = output_of('require "rspec/autorun"', <<~RUBY)
    RSpec.describe("a count") { it { expect { nil }.to(change { 0 }) } }
  RUBY
  assert report.include?("to have changed, but is still 0") && report.include?("1 example, 1 failure"), report
end
