# Gems that .ci/install-libraries installs.
require_relative "../support"

ENV["GEM_PATH"] = "/usr/share/rubygems-integration/all:"

def with_gem(name, what, &)
  Dir.glob("/usr/share/rubygems-integration/all/gems/#{name}-[0-9]*").empty? ? puts("SKIPPED #{what}, which needs Debian's #{name}") : check(what, &)
end

with_gem "rspec", "RSpec shows all the lines of a failure" do
  write("sum_spec.rb", "RSpec.describe('a sum') do\n  it do\n    expect(1 +\n           1).to eq(3)\n  end\nend\n")
  assert_includes refusal("ruby", "-rrspec/autorun", "sum_spec.rb"), "expect(1 +\n", " 1).to eq(3)\n", "1 example, 1 failure"
end

with_gem "rubocop", "RuboCop finds and corrects an offence" do
  write("untidy.rb", "# frozen_string_literal: true\n\nputs  1\n")
  # Debian keeps one of its dependencies outside any gem.
  program = "$: << '/usr/lib/ruby/vendor_ruby'; require 'rubocop'; exit RuboCop::CLI.new.run(ARGV)"
  assert_includes run("ruby", "-e", program, "--", "--cache", "false", "--autocorrect", "untidy.rb"), "[Corrected] Layout/ExtraSpacing"
  assert_equal "puts 1\n", File.readlines("#{ROOT}/untidy.rb").last
end
